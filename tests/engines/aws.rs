//! A mock of AWS with a bucket and a table for states. Everything passes through a proxy, where a test
//! can step in.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::engine::{Engine, Project};
use crate::remote::after_failed_apply;
use crate::servers::{Message, Moto, Server};

pub const OBJECT: &str = "/states/app.tfstate";

/// Gets a request and the way to pass it on, and gives the reply.
type Hook = Arc<dyn Fn(&Message, &dyn Fn() -> Message) -> Message + Send + Sync>;

pub struct Aws {
    moto: Moto,
    pub proxy: Server,
    hook: Arc<Mutex<Option<Hook>>>,
}

fn send(url: &str, request: &Message) -> Message {
    let is_passed_on =
        |name: &str| !["host", "content-length", "expect", "connection", "transfer-encoding"].contains(&name);
    let (method, path) = request.line.split_once(' ').unwrap();
    let headers = request.headers.iter().filter(|(name, _)| is_passed_on(name));
    let built =
        headers.fold(ureq::http::Request::builder(), |built, (name, value)| built.header(name, value));
    let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let mut reply =
        agent.run(built.method(method).uri(format!("{url}{path}")).body(&request.body).unwrap()).unwrap();
    let headers =
        reply.headers().iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap().to_owned()));
    let headers = headers
        .filter(|(name, _)| is_passed_on(name) || (name == "content-length" && method == "HEAD"))
        .collect();
    Message { headers, ..Message::reply(reply.status().as_u16(), reply.body_mut().read_to_vec().unwrap()) }
}

pub fn forbidden() -> Message {
    Message::reply(403, "<Error><Code>AccessDenied</Code><Message>no PLANTED-CREDENTIAL</Message></Error>")
}

impl Aws {
    pub fn start() -> Self {
        let (moto, hook) = (Moto::start(), Arc::<Mutex<Option<Hook>>>::default());
        let (url, current) = (moto.url.clone(), hook.clone());
        let proxy = Server::start(move |request| {
            let hook = current.lock().unwrap().clone();
            hook.map_or_else(|| send(&url, &request), |hook| hook(&request, &|| send(&url, &request)))
        });
        let aws = Self { moto, proxy, hook };
        aws.call("s3", "PUT /states", None, "");
        aws.call(
            "s3",
            "PUT /states?versioning",
            None,
            "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>",
        );
        let key = |field: &str, value: &str| json!([{"AttributeName": "LockID", field: value}]);
        aws.dynamodb("CreateTable", json!({"KeySchema": key("KeyType", "HASH"), "AttributeDefinitions": key("AttributeType", "S"), "BillingMode": "PAY_PER_REQUEST"}));
        aws
    }

    pub fn call(&self, service: &str, line: &str, target: Option<String>, body: &str) -> Message {
        let credential = format!(
            "AWS4-HMAC-SHA256 Credential=testing/20200101/us-east-1/{service}/aws4_request, SignedHeaders=host, Signature=x"
        );
        let content_type = match target {
            Some(_) => "x-amz-json-1.0",
            None if body.starts_with("Version=") => "x-www-form-urlencoded",
            None => "octet-stream",
        };
        let mut headers = vec![
            ("authorization".to_owned(), credential),
            ("content-type".to_owned(), format!("application/{content_type}")),
        ];
        headers.extend(target.map(|target| ("x-amz-target".to_owned(), target)));
        let reply =
            send(&self.moto.url, &Message { line: line.to_owned(), headers, body: body.into(), status: 0 });
        assert!((200..300).contains(&reply.status), "{line}: {}", String::from_utf8_lossy(&reply.body));
        reply
    }

    pub fn dynamodb(&self, action: &str, mut request: Value) {
        request["TableName"] = json!("locks");
        self.call("dynamodb", "POST /", Some(format!("DynamoDB_20120810.{action}")), &request.to_string());
    }

    pub fn object(&self) -> String {
        String::from_utf8(self.call("s3", &format!("GET {OBJECT}"), None, "").body).unwrap()
    }

    /// Behind the engine's back, so the digest no longer fits.
    pub fn overwrite(&self, text: &str) {
        self.call("s3", &format!("PUT {OBJECT}"), None, text);
    }

    pub fn project(&self, engine: Engine, extra: &str) -> Project {
        after_failed_apply(engine, &self.backend(engine, extra))
    }

    /// What `aws s3 cp` does, and then somebody who clears the digest to make the engine go on.
    pub fn upload(&self, text: &str) {
        self.overwrite(text);
        self.clear_digest();
    }

    pub fn clear_digest(&self) {
        self.dynamodb("DeleteItem", json!({"Key": {"LockID": {"S": "states/app.tfstate-md5"}}}));
    }

    /// The requests that are made while this runs.
    pub fn record(&self, run: impl FnOnce()) -> Vec<Message> {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        self.intercept(move |request, pass| {
            log.lock().unwrap().push(request.clone());
            pass()
        });
        run();
        self.stop_intercepting();
        seen.lock().unwrap().clone()
    }

    pub fn intercept(
        &self,
        hook: impl Fn(&Message, &dyn Fn() -> Message) -> Message + Send + Sync + 'static,
    ) {
        *self.hook.lock().unwrap() = Some(Arc::new(hook));
    }

    pub fn stop_intercepting(&self) {
        *self.hook.lock().unwrap() = None;
    }

    /// The backend block for a state in the bucket.
    pub fn backend(&self, engine: Engine, extra: &str) -> String {
        let url = format!("\"{}\"", self.proxy.url);
        let reach = match engine {
            Engine::V0_11 | Engine::V1_5 => format!(
                "force_path_style = true\nendpoint = {url}\ndynamodb_endpoint = {url}\niam_endpoint = {url}\nsts_endpoint = {url}"
            ),
            _ => format!(
                "use_lockfile = true\nuse_path_style = true\nendpoints = {{ s3 = {url}, dynamodb = {url}, iam = {url}, sts = {url} }}"
            ),
        };
        let no_account = if engine == Engine::V1_5 { "" } else { "skip_requesting_account_id = true" };
        let skips =
            format!("skip_credentials_validation = true\nskip_metadata_api_check = true\n{no_account}");
        let place =
            "bucket = \"states\"\nkey = \"app.tfstate\"\nregion = \"us-east-1\"\ndynamodb_table = \"locks\"";
        format!("backend \"s3\" {{\n{place}\n{skips}\n{reach}\n{extra}\n}}")
    }
}
