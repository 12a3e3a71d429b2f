use std::sync::Arc;

use jsonschema::Validator;
use serde_json::Value;
use writgate_core::internal::in_turn;
use writgate_core::{
    Call, Capability, Class, Code, Driver, Effect, Facts, Fault, Invalid, Payload, Permit,
    Prepared, Refusal, Safety, async_trait,
};

/// One capability, and what carries it out.
pub(super) struct Offer {
    /// As people and searches see it, with what the policy adds.
    pub(super) capability: Capability,
    /// What its driver says of it. The policy's own word is read from the policy.
    class: Option<Box<Class>>,
    /// In the order in which they are tried. A host's tool has none.
    drivers: Vec<Arc<dyn Driver>>,
    schemas: Vec<Validator>,
}

impl Offer {
    pub(super) fn new(
        capability: Capability,
        driver: Option<Arc<dyn Driver>>,
    ) -> Result<Self, Invalid> {
        let class =
            (capability.class != Class::default()).then(|| Box::new(capability.class.clone()));
        let invalid =
            |why| Invalid::new(format!("the schema of {} is not valid: {why}", capability.id));
        let schema = capability.schema.as_ref().map(compile).transpose().map_err(invalid)?;
        Ok(Self {
            capability,
            class,
            drivers: Vec::from_iter(driver),
            schemas: Vec::from_iter(schema),
        })
    }

    pub(super) fn fall_back_on(&mut self, driver: Arc<dyn Driver>) -> Result<(), Invalid> {
        let Capability { id, effect, class, .. } = &self.capability;
        if !matches!(effect, Effect::Read | Effect::Fetch) || class.safety > Some(Safety::Read) {
            return Err(Invalid::new(format!(
                "{id} is no read, so it can have no fallback: a call that failed may still have had its effect"
            )));
        }
        self.drivers.push(driver);
        Ok(())
    }

    pub(super) fn add_schema(&mut self, schema: Value) -> Result<(), String> {
        self.schemas.push(compile(&schema)?);
        self.capability.schema = Some(schema);
        Ok(())
    }

    pub(super) fn is_driven(&self) -> bool {
        !self.drivers.is_empty()
    }

    /// Checks the arguments. The reason names the place, and never quotes a value.
    pub(super) fn fits(&self, call: &Call) -> Result<(), Refusal> {
        self.schemas.iter().try_for_each(|schema| {
            let args = Value::Object(call.args().clone());
            let Err(fault) = schema.validate(&args) else { return Ok(()) };
            let (id, place) = (&self.capability.id, fault.instance_path());
            Err(Refusal::invalid(format!(
                "the arguments do not fit the schema of {id}: at args{place}, {}",
                fault.masked()
            )))
        })
    }

    pub(super) fn classed(&self, mut facts: Facts) -> Facts {
        facts.class.clone_from(&self.class);
        facts
    }

    pub(super) async fn facts(&self, call: &Call) -> Result<Facts, Refusal> {
        self.fits(call)?;
        Ok(self.classed(self.first()?.facts(call).await?))
    }

    pub(super) async fn prepare(&self, call: &Call) -> Result<Box<dyn Prepared>, Refusal> {
        self.fits(call)?;
        let first = self.first()?.prepare(call).await?;
        let mut rest = Vec::new();
        for driver in self.drivers.iter().skip(1) {
            rest.extend(driver.prepare(call).await.ok());
        }
        let prepared = in_turn(first, rest);
        Ok(match self.class {
            Some(_) => {
                Box::new(Classed { facts: self.classed(prepared.facts().clone()), prepared })
            }
            None => prepared,
        })
    }

    fn first(&self) -> Result<&dyn Driver, Refusal> {
        let none = || {
            Refusal::new(Code::UnknownCapability, format!("{} has no driver", self.capability.id))
        };
        self.drivers.first().map(|driver| &**driver).ok_or_else(none)
    }
}

/// A reference to another document is an error: this build of the validator fetches nothing.
fn compile(schema: &Value) -> Result<Validator, String> {
    jsonschema::validator_for(schema).map_err(|why| why.to_string())
}

struct Classed {
    facts: Facts,
    prepared: Box<dyn Prepared>,
}

#[async_trait]
impl Prepared for Classed {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    async fn execute(self: Box<Self>, permit: Permit<'_>) -> Result<Payload, Fault> {
        self.prepared.execute(permit).await
    }

    fn stopper(&self) -> Option<Box<dyn FnOnce() + Send>> {
        self.prepared.stopper()
    }
}
