//! Seeded synthetic states, written as a stream so that a gigabyte needs no tree in memory.

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;
use serde::Serialize;
use serde_json::{Map, Value, json};

pub const PROVIDER: &str = r#"provider["registry.terraform.io/hashicorp/aws"]"#;
const TYPES: [&str; 4] = ["aws_instance", "aws_security_group", "aws_subnet", "aws_iam_role"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// About 2 kB an object, in modules of 25 resources.
    Typical,
    /// Nothing but ids.
    Tiny,
    /// One huge `count`.
    Wide,
    /// One long path of dependencies.
    Chain,
    /// Up to 300 dependencies each.
    Dense,
    /// Long strings full of escapes.
    Blobs,
    /// Thousands of instances of one module, with identities, secrets and dangling edges.
    Keyed,
    /// Typical, but every eighth object is tainted and has a deposed twin.
    Faulty,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub shape: Shape,
    pub objects: usize,
    pub v3: bool,
    pub one_line: bool,
    pub seed: u64,
}

struct Resource {
    module: usize,
    number: usize,
    /// The ids of its instances.
    ids: Vec<String>,
    needs: Vec<usize>,
}

/// Serialises an iterator, once.
struct Stream<I>(RefCell<I>);

impl<I: Iterator<Item: Serialize>> Serialize for Stream<I> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}

#[derive(Serialize)]
struct Document<R: Serialize> {
    version: u8,
    terraform_version: &'static str,
    serial: u64,
    lineage: String,
    #[serde(flatten)]
    records: std::collections::BTreeMap<&'static str, R>,
}

fn local_name(number: usize) -> (&'static str, String) {
    (TYPES[number % TYPES.len()], format!("r{number}"))
}

fn local_address(number: usize) -> String {
    let (type_name, name) = local_name(number);
    format!("{type_name}.{name}")
}

impl Spec {
    pub const fn new(shape: Shape, objects: usize) -> Self {
        Self { shape, objects, v3: false, one_line: false, seed: 1 }
    }

    fn resources(self) -> impl Iterator<Item = Resource> {
        let (mut rng, mut left) = (Rng::with_seed(self.seed), self.objects);
        let per_module = match self.shape {
            Shape::Chain => self.objects,
            Shape::Dense => 300,
            Shape::Keyed => 8,
            _ => 25,
        };
        (0..).map_while(move |position: usize| {
            let number = position % per_module;
            let (width, needs) = match self.shape {
                Shape::Wide => (left, Vec::new()),
                Shape::Chain => (1, Vec::from_iter(number.checked_sub(1))),
                Shape::Dense => (1, (0..number).collect()),
                Shape::Keyed => (1, (0..number).chain([per_module]).collect()),
                _ => ([1, 1, 2, 3, 6][rng.usize(..5)], (number.saturating_sub(6)..number).collect()),
            };
            let ids: Vec<_> = (0..width.min(left)).map(|_| format!("id-{:017x}", rng.u64(..))).collect();
            left -= ids.len();
            (!ids.is_empty()).then_some(Resource { module: position / per_module, number, ids, needs })
        })
    }

    pub fn attributes(self, id: &str) -> Value {
        if self.shape == Shape::Tiny {
            return json!({"id": id});
        }
        let mut rng = Rng::with_seed(
            id.bytes().fold(0, |seed, byte| u64::wrapping_mul(seed, 31).wrapping_add(byte.into())),
        );
        let statement = |_| json!({"Action": ["s3:GetObject"], "Effect": "Allow", "Resource": format!("arn:aws:s3:::b{}/*", rng.u32(..))});
        let policy = json!({"Statement": Vec::from_iter((0..if self.shape == Shape::Blobs { 600 } else { 2 }).map(statement))});
        let rule = |port: u16| json!({"cidr_blocks": ["10.20.0.0/16"], "from_port": port, "self": false, "to_port": port});
        let mut attributes = json!({
            "arn": format!("arn:aws:ec2:eu-west-1:111111111111:thing/{id}"), "description": "Zoë's <web> tier", "id": id,
            "ingress": [rule(22), rule(443)], "policy": policy.to_string(), "region": "eu-west-1",
            "tags": {"Name": format!("node-{}", rng.u32(..)), "Team": "platform"},
        });
        let settings = [Value::Null, json!(true), json!(""), json!([]), json!(4096), json!("enabled")];
        (0..20).for_each(|number| {
            attributes[format!("setting_{number:02}")] = settings[rng.usize(..settings.len())].clone()
        });
        attributes
    }

    fn module(self, resource: &Resource) -> String {
        if self.shape == Shape::Keyed {
            format!("module.m[\"tenant-{}\"]", resource.module)
        } else {
            format!("module.m{}", resource.module)
        }
    }

    fn is_faulty(self, id: &str) -> bool {
        self.shape == Shape::Faulty && id.ends_with(['0', '8'])
    }

    /// Each object's address and id.
    pub fn objects(self) -> impl Iterator<Item = (String, String)> {
        self.resources().flat_map(move |resource| {
            let (address, counted) = (
                format!("{}.{}", self.module(&resource), local_address(resource.number)),
                resource.ids.len() > 1,
            );
            resource.ids.into_iter().enumerate().map(move |(index, id)| {
                (if counted { format!("{address}[{index}]") } else { address.clone() }, id)
            })
        })
    }

    fn v4_entry(self, resource: &Resource) -> Value {
        let block = self.module(resource).split('[').next().unwrap_or_default().to_owned();
        let dependencies: Vec<_> =
            resource.needs.iter().map(|number| format!("{block}.{}", local_address(*number))).collect();
        let mut instances = Vec::new();
        for (index, id) in resource.ids.iter().enumerate() {
            let mut instance = json!({"schema_version": 0, "attributes": self.attributes(id), "sensitive_attributes": [], "private": "bnVsbA==", "dependencies": dependencies});
            if resource.ids.len() > 1 {
                instance["index_key"] = json!(index);
            }
            if self.shape == Shape::Keyed {
                instance["identity"] = json!({"account_id": "111111111111", "id": id});
                instance["sensitive_attributes"] = json!([[{"type": "get_attr", "value": "policy"}]]);
            }
            if self.is_faulty(id) {
                instances.push(instance.clone());
                instances.last_mut().expect("just pushed")["deposed"] = json!("0000000a");
                instance["status"] = json!("tainted");
            }
            instances.push(instance);
        }
        let (type_name, name) = local_name(resource.number);
        json!({"module": self.module(resource), "mode": "managed", "type": type_name, "name": name, "provider": PROVIDER, "instances": instances})
    }

    fn v3_module(self, resources: &[Resource]) -> Value {
        let mut entries = Map::new();
        for (resource, (index, id)) in resources
            .iter()
            .flat_map(|resource| resource.ids.iter().enumerate().map(move |member| (resource, member)))
        {
            let attributes = self.attributes(id).to_string();
            let flat: Map<_, _> = tfdoctor::json::Raw(&attributes)
                .leaves()
                .into_iter()
                .map(|(path, value)| (path, json!(value.text())))
                .collect();
            let object = |tainted| json!({"id": id, "attributes": flat, "meta": {}, "tainted": tainted});
            let entry = json!({
                "type": local_name(resource.number).0, "depends_on": Vec::from_iter(resource.needs.iter().copied().map(local_address)),
                "primary": object(self.is_faulty(id)), "deposed": Vec::from_iter(self.is_faulty(id).then(|| object(false))), "provider": "provider.aws",
            });
            entries.insert(
                local_address(resource.number)
                    + &if resource.ids.len() > 1 { format!(".{index}") } else { String::new() },
                entry,
            );
        }
        json!({"path": ["root", format!("m{}", resources[0].module)], "outputs": {}, "resources": entries, "depends_on": []})
    }

    pub fn write(self, path: &Path) -> anyhow::Result<()> {
        let resources: Vec<_> = self.resources().collect();
        let records: Box<dyn Iterator<Item = Value>> = match self.v3 {
            true => {
                Box::new(resources.chunk_by(|a, b| a.module == b.module).map(|module| self.v3_module(module)))
            }
            false => Box::new(resources.iter().map(|resource| self.v4_entry(resource))),
        };
        let (version, terraform_version, list, indent) =
            if self.v3 { (3, "0.11.14", "modules", "    ") } else { (4, "1.5.7", "resources", "  ") };
        let records = [(list, Stream(RefCell::new(records)))].into();
        let document = Document {
            version,
            terraform_version,
            serial: 41,
            lineage: format!("lineage-{}", self.seed),
            records,
        };
        let mut file = BufWriter::new(File::create(path)?);
        if self.one_line {
            serde_json::to_writer(&mut file, &document)?;
        } else {
            let formatter = serde_json::ser::PrettyFormatter::with_indent(indent.as_bytes());
            document.serialize(&mut serde_json::Serializer::with_formatter(&mut file, formatter))?;
        }
        writeln!(file)?;
        Ok(file.into_inner()?.sync_all()?)
    }

    /// A plan in which one object in twenty is replaced.
    pub fn write_plan(self, path: &Path) -> anyhow::Result<()> {
        let prior = || {
            Stream(RefCell::new(
                self.objects()
                    .map(|(address, id)| json!({"address": address, "values": self.attributes(&id)})),
            ))
        };
        let changes = self.objects().enumerate().map(|(position, (address, id))| {
            let (values, actions) = (self.attributes(&id), if position % 20 == 0 { json!(["delete", "create"]) } else { json!(["no-op"]) });
            json!({"address": address, "change": {"actions": actions, "before": values, "after": values, "before_sensitive": {}, "after_sensitive": {}}})
        });
        let mut file = BufWriter::new(File::create(path)?);
        write!(file, r#"{{"format_version":"1.2","planned_values":{{"root_module":{{"resources":"#)?;
        serde_json::to_writer(&mut file, &prior())?;
        write!(file, r#"}}}},"resource_changes":"#)?;
        serde_json::to_writer(&mut file, &Stream(RefCell::new(changes)))?;
        write!(file, r#","prior_state":{{"values":{{"root_module":{{"resources":"#)?;
        serde_json::to_writer(&mut file, &prior())?;
        writeln!(file, "}}}}}}}}")?;
        Ok(file.into_inner()?.sync_all()?)
    }
}
