//! What a rule examines, and the ways of naming its parts that all rules share.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::Policy;
use crate::address::{Address, InstanceAddress, ProviderSource, Selector, Target};
use crate::analysis::dependencies::Targets;
use crate::analysis::hidden_resources;
use crate::analysis::imports;
use crate::analysis::moves::Moves;
use crate::analysis::natural_keys::NaturalKeys;
use crate::analysis::pairing::Pairing;
use crate::analysis::runs::Records;
use crate::analysis::secrets::{self, Secrets};
use crate::analysis::twins::Twins;
use crate::edit::{Edit, Forget, ForgetDeposed, Record, Untaint};
use crate::evidence::config::{Fate, ResourceBlock};
use crate::evidence::plan::Change;
use crate::evidence::{Dossier, Origin, Snapshot, Storage};
use crate::finding::{Basis, Finding, Severity};
use crate::json::attribute_of;
use crate::knowledge::providers;
use crate::state::{Engines, EntryId, ObjectId, ResourceId, State, StoredKey, Writer};

#[derive(Clone)]
pub struct Subject<'s> {
    pub state: &'s State<'s>,
    pub evidence: Dossier<'s>,
    pub secrets: Secrets<'s>,
    pub policy: Policy<'s>,
    /// For a repaired state, the one that it replaces, which is about to be its newest backup.
    replaced: Option<Rc<Snapshot>>,
    analyses: Rc<Analyses>,
}

/// What several rules ask of the state and its evidence, worked out once.
#[derive(Default)]
struct Analyses {
    stored_twins: OnceCell<Twins>,
    twins: OnceCell<Twins>,
    targets: OnceCell<Targets>,
    natural_keys: OnceCell<NaturalKeys>,
    moves: OnceCell<Moves>,
    hidden_candidates: OnceCell<BTreeSet<String>>,
    imported: OnceCell<HashMap<ObjectId, usize>>,
    pairing: OnceCell<Pairing>,
    providers: OnceCell<HashMap<String, ProviderSource>>,
    tags: RefCell<HashMap<ObjectId, String>>,
    holds_data: RefCell<HashMap<String, bool>>,
}

impl<'s> Subject<'s> {
    pub fn new(state: &'s State<'s>, evidence: Dossier<'s>, show_values: bool) -> Self {
        Self::with_secrets(
            state,
            evidence,
            Secrets::new(state, evidence.plan_secrets, evidence.schemas.known(), show_values),
        )
    }

    pub fn with_secrets(state: &'s State<'s>, evidence: Dossier<'s>, secrets: Secrets<'s>) -> Self {
        Self { state, evidence, secrets, policy: Policy::DEFAULT, replaced: None, analyses: Rc::default() }
    }

    pub fn under(self, policy: Policy<'s>) -> Self {
        Self { policy, ..self }
    }

    /// Only the rules of a log ask what a state used to hold.
    pub fn replacing(self, old: &State<'_>) -> Self {
        let replaced = self.evidence.log.known().map(|_| {
            let mut snapshot = Snapshot::of("the backup".to_owned(), Origin::Older, old);
            snapshot.keep_records(old);
            Rc::new(snapshot)
        });
        Self { replaced, ..self }
    }

    pub fn records(&self) -> Records<'_> {
        Records::new(self.state, self.replaced.as_deref().into_iter().chain(self.evidence.snapshots()))
    }

    pub fn hiding(&self, secrets: Secrets<'s>) -> Self {
        Self { secrets, ..self.clone() }
    }

    /// With more evidence, and the secrets that further plans mark.
    pub fn informed(
        &self,
        evidence: Dossier<'s>,
        plan_secrets: impl IntoIterator<Item = &'s HashSet<String>>,
    ) -> Self {
        let secrets = self.secrets.clone().informed(plan_secrets, evidence.schemas.known());
        Self { evidence, secrets, analyses: Rc::default(), ..self.clone() }
    }

    pub fn stored_in(&self, storage: &'s Storage) -> Self {
        Self { evidence: Dossier { storage, ..self.evidence }, ..self.clone() }
    }

    /// The resources that `state pull` may have left out, and that a push would then erase.
    pub fn hidden_candidates(&self) -> &BTreeSet<String> {
        self.analyses.hidden_candidates.get_or_init(|| match self.evidence.pulled_configuration {
            Some(configuration) => {
                hidden_resources::find_candidates(self.state, configuration, self.evidence.plan.known())
            }
            None => BTreeSet::new(),
        })
    }

    pub fn targets(&self) -> &Targets {
        self.analyses.targets.get_or_init(|| Targets::of(self.state))
    }

    /// Going by the state alone.
    pub fn stored_twins(&self) -> &Twins {
        self.analyses.stored_twins.get_or_init(|| Twins::find(self.state))
    }

    pub fn twins(&self) -> &Twins {
        let Some(live) = self.evidence.live.known() else { return self.stored_twins() };
        self.analyses.twins.get_or_init(|| self.stored_twins().settled(self.state, &live.refreshed))
    }

    /// None unless `--live` found out.
    pub fn exists(&self, object: ObjectId) -> Option<bool> {
        self.evidence.live.known()?.exists(object)
    }

    /// The record that a finding is about, if it is about one.
    pub fn object_of(&self, finding: &Finding) -> Option<ObjectId> {
        self.state.find_object(&finding.address.as_ref()?.instance()?, finding.deposed_key.as_deref())
    }

    pub fn natural_keys(&self) -> &NaturalKeys {
        self.analyses.natural_keys.get_or_init(|| {
            let of = |plan| NaturalKeys::of(self.state, plan, self.evidence.schemas.known());
            self.evidence.plan.known().map(of).unwrap_or_default()
        })
    }

    pub fn moves(&self) -> &Moves {
        let of = |configuration| Moves::of(self.state, configuration);
        self.analyses.moves.get_or_init(|| self.evidence.configuration.known().map(of).unwrap_or_default())
    }

    /// The records whose object the plan deletes and also imports, each with the position of that import.
    pub fn imported(&self) -> &HashMap<ObjectId, usize> {
        let of = |plan| imports::deleted_elsewhere(self.state, plan);
        self.analyses.imported.get_or_init(|| self.evidence.plan.known().map(of).unwrap_or_default())
    }

    pub fn pairing(&self) -> &Pairing {
        let configuration = self.evidence.configuration.known();
        let is_settled = |change: &Change| {
            let has_own_finding =
                |object| self.moves().blocking(object).is_some() || self.imported().contains_key(&object);
            let may_have_one = !self.moves().outstanding.is_empty() || !self.imported().is_empty();
            (may_have_one && change.object(self.state).is_some_and(has_own_finding))
                || configuration.is_some_and(|known| known.removal(&change.address, true) == Some(true))
        };
        let of = |plan| Pairing::find(self.state, plan, self.natural_keys(), &is_settled);
        self.analyses.pairing.get_or_init(|| self.evidence.plan.known().map(of).unwrap_or_default())
    }

    pub fn holds_data(&self, type_name: &str) -> bool {
        let mut known = self.analyses.holds_data.borrow_mut();
        if !known.contains_key(type_name) {
            known.insert(type_name.to_owned(), providers::holds_data(type_name));
        }
        known[type_name] || (self.policy.holds_data)(type_name)
    }

    /// Whether the next run is OpenTofu's, going by the plan, the log, the lock file and then the state.
    pub fn is_opentofu(&self) -> bool {
        let planned = self.evidence.plan.known().map(|plan| plan.engine(self.state).opentofu);
        let locked = || self.evidence.configuration.known()?.lock_file.opentofu;
        let logged = || self.evidence.log.known()?.is_opentofus().then_some(true);
        planned.or_else(logged).or_else(locked).unwrap_or(self.state.writer.opentofu)
    }

    /// The engine of the next run, going by the plan, the log and then the state.
    pub fn engine(&self) -> Writer {
        let planned = self.evidence.plan.known().map(|plan| plan.engine(self.state).version);
        let logged = || self.evidence.log.known()?.runs.iter().rev().find_map(|run| run.version);
        Writer {
            version: planned.or_else(logged).unwrap_or(self.state.writer.version),
            opentofu: self.is_opentofu(),
        }
    }

    pub fn fate(&self, instance: &InstanceAddress) -> Fate<'s> {
        let configuration = self.evidence.configuration.known();
        configuration.map_or(Fate::Unknown, |configuration| configuration.fate(instance, self.is_opentofu()))
    }

    /// The block that declares an object's resource.
    pub fn block(&self, object: ObjectId) -> Option<&'s ResourceBlock> {
        self.evidence.configuration.known()?.block(&self.state.resource_address(object)).found()
    }

    /// Whether OpenTofu only forgets this object where another would be destroyed.
    pub fn is_never_destroyed(&self, object: ObjectId) -> bool {
        let configuration = self.evidence.configuration.known();
        (self.state[object].skip_destroy || self.block(object).is_some_and(|block| block.skip_destroy))
            && !configuration.is_some_and(|configuration| {
                configuration.removal(&self.state.address(object), true) == Some(true)
            })
    }

    /// ` (id "…")`, masked if need be, or nothing.
    pub fn id_remark(&self, object: ObjectId) -> String {
        secrets::id_remark(self.secrets.id(object).as_deref())
    }

    /// The arguments that force a replacement, quoted. Within a secret, even a key is not shown.
    pub fn forcing(&self, change: &Change) -> Vec<String> {
        let is_shown = |path: &&str| {
            change.object(self.state).is_none_or(|object| self.secrets.may_show_path(object, path))
        };
        let paths = change
            .replace_paths
            .iter()
            .map(|path| Some(&**path).filter(is_shown).unwrap_or_else(|| attribute_of(path)));
        paths.collect::<IndexSet<_>>().into_iter().map(|path| format!("`{path}`")).collect()
    }

    pub fn on_object(&self, object: ObjectId, finding: Finding) -> Finding {
        let deposed_key = self.state.deposed_key(object).map(str::to_owned);
        Finding { deposed_key, ..finding }.about(self.state.address(object)).at(self.state[object].span.start)
    }

    /// About the object that a change of the plan concerns, which the state may lack.
    pub fn on_change(&self, change: &Change, finding: Finding) -> Finding {
        let finding = finding.resting_on(Basis::Plan);
        match change.object(self.state) {
            Some(object) => self.on_object(object, finding),
            None => finding.about(change.address.clone()),
        }
    }

    /// About a resource as a whole, or about its instance if it has only one.
    pub fn on_resource(&self, objects: &[ObjectId], finding: Finding) -> Finding {
        let (state, first) = (self.state, objects[0]);
        let single = objects.iter().all(|object| state[*object].key == state[first].key);
        let address: Address =
            if single { state.address(first).into() } else { state.resource_address(first).into() };
        finding.about(address).at(state[state[first].entry].span.start)
    }

    pub fn on_entry(&self, entry: EntryId, finding: Finding) -> Finding {
        let entry = &self.state[entry];
        match &*entry.objects().collect::<Vec<_>>() {
            [] => finding.about(self.state.names.address(entry.resource)).at(entry.span.start),
            objects => self.on_resource(objects, finding),
        }
    }

    /// About whichever record holds an offset.
    pub fn on_place(&self, offset: u32, finding: Finding) -> Finding {
        let state = self.state;
        let module = || {
            state
                .module_holding(offset)
                .map(|module| &state.names[module.path])
                .filter(|path| !path.is_root())
        };
        let finding = match (state.object_holding(offset), state.entry_holding(offset)) {
            (Some(object), _) => self.on_object(object, finding),
            (None, Some(entry)) => self.on_entry(entry, finding),
            (None, None) => Finding { address: module().cloned().map(Address::Module), ..finding },
        };
        finding.at(offset)
    }

    /// Names one object, and never another once that is gone: by its address, or by its tag if the
    /// address is repeated or malformed.
    pub fn selector(&self, object: ObjectId) -> Selector {
        let (state, own) = (self.state, &self.state[object]);
        let (address, at_address) = (state.address(object), state.objects_at(own.resource, own.key));
        let target = if at_address.len() < state.instances(own.resource).len() {
            Target::Address(address.into())
        } else {
            Selector::from(address).target
        };
        let selector = Selector { target, deposed: state.deposed_key(object).map(str::to_owned) };
        let from_its_key =
            &at_address[at_address.partition_point(|other| state[*other].deposed < own.deposed)..];
        let is_unique = from_its_key.get(1).is_none_or(|next| state[*next].deposed != own.deposed);
        if own.well_formed && is_unique && selector.can_be_typed() { selector } else { self.tag(object) }
    }

    /// Names one record, whatever its address.
    pub fn tag(&self, object: ObjectId) -> Selector {
        let mut tags = self.analyses.tags.borrow_mut();
        if !tags.contains_key(&object) {
            tags.extend(self.state.tags_beside(object));
        }
        Selector::tag(tags[&object].clone())
    }

    /// Names every object of a resource, with one address if that is possible.
    pub fn selectors(&self, resource: ResourceId) -> Vec<Selector> {
        let (state, objects) = (self.state, self.state.instances(resource));
        let whole = Selector::from(state.names.address(resource));
        let unkeyed = state.objects_at(resource, StoredKey::None).len();
        if (unkeyed == 0 || unkeyed == objects.len()) && whole.can_be_typed() {
            return vec![whole];
        }
        objects.iter().map(|object| self.tag(*object)).collect()
    }

    /// The edit that stops tracking an object, current or deposed.
    pub fn forget(&self, object: ObjectId) -> Edit {
        let address = self.selector(object);
        if self.state[object].is_current() {
            Forget { address }.into()
        } else {
            ForgetDeposed { address }.into()
        }
    }

    pub fn untaint(&self, object: ObjectId) -> Edit {
        Untaint { address: self.selector(object) }.into()
    }

    /// How `--drop-field` and `--set-field` name the value at an offset.
    pub fn field(&self, offset: u32) -> Option<(Record, String)> {
        let state = self.state;
        let in_object = state.object_holding(offset).map(|object| (object, state[object].span.start));
        let in_entry = || {
            state
                .entry_holding(offset)
                .and_then(|entry| Some((state[entry].objects().next()?, state[entry].span.start)))
        };
        match in_object.or_else(in_entry) {
            Some((object, record)) => {
                Some((Record::Objects(self.selector(object)), state.path_to(record, offset)?))
            }
            None => Some((Record::State, state.path_to(state.root.start, offset)?)),
        }
    }

    /// An error if the engine that wrote the state is among `engines`, and a note if only others are.
    pub fn severity_for(&self, engines: Engines) -> Severity {
        match engines {
            Engines::None => Severity::Warning,
            _ if engines.include(self.state.writer) => Severity::Error,
            _ => Severity::Note,
        }
    }

    /// What a provider's short name most likely means.
    pub fn qualified_provider(&self, name: &str) -> Option<ProviderSource> {
        let configured =
            self.evidence.configuration.known().and_then(|configuration| configuration.provider_named(name));
        let in_use = || {
            let by_name = self.analyses.providers.get_or_init(|| {
                let addresses =
                    self.state.names.providers().filter_map(|(_, provider)| provider.address.as_ref());
                let mut sources: Vec<_> = addresses.map(|address| &address.source).collect();
                // Of namesakes, the one that sorts first stands.
                sources.sort_by(|a, b| b.cmp(a));
                let qualified = sources.into_iter().filter(|source| !source.is_legacy());
                qualified.map(|source| (source.name().to_owned(), source.clone())).collect()
            });
            by_name.get(name).cloned()
        };
        configured.or_else(in_use).or_else(|| ProviderSource::parse(name, self.state.writer.opentofu))
    }
}
