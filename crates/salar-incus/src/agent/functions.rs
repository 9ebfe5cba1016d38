use salar_data::{Args, Arguments, Map, Result, Str, Value, bail, map};
use salar_engine::{Call, Function, Verdict};
use salar_remote::{Agent, Delivery, Leaving, Options, Returned};

use super::Request;
use super::sls_applied::summarise;
use crate::place::Place;
use crate::{Creation, Instance, Stop};

/// Call a function inside a running instance.
#[derive(Arguments)]
pub struct CallInside {
    /// The instance.
    name: Str,
    /// The function.
    function: Str,
    /// Its positional arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// `thin` sends this binary, once. `baked` uses a `salar` that is on the instance's `PATH`.
    #[arg(default = "thin")]
    transport: Delivery,
    #[arg(flatten)]
    place: Place,
    /// Its named arguments.
    #[arg(extra)]
    kwargs: Map,
}

impl Function for CallInside {
    fn call(self, cx: &Call) -> Result<Value> {
        let inside = self.place.instance(cx, &self.name)?.inside()?;
        let mut agent =
            Agent::start(cx, &inside, Options { delivery: self.transport, cleanup: true })?;
        let returned = agent
            .call(&self.function, Args { positional: self.args, ..Args::from_map(&self.kwargs) })?;
        agent.leave(Leaving::KeepBinary);
        cx.set_retcode(returned.retcode);
        Ok(returned.output.to_value())
    }
}

/// Apply SLS files inside a running instance, and return their results.
#[derive(Arguments)]
pub struct Sls {
    /// The instance.
    name: Str,
    #[arg(flatten)]
    request: Request,
    /// A dry run.
    #[arg(default)]
    test: bool,
    #[arg(flatten)]
    place: Place,
}

impl Function for Sls {
    fn call(self, cx: &Call) -> Result<Value> {
        let inside = self.place.instance(cx, &self.name)?.inside()?;
        let Returned { output, retcode, .. } =
            self.request.apply(cx, &inside, self.test, Leaving::KeepBinary)?;
        cx.set_retcode(retcode);
        Ok(output.to_value())
    }
}

/// Make an image: apply SLS files in a new instance, and publish it. The image holds nothing of salar's.
#[derive(Arguments)]
pub struct SlsBuild {
    /// The alias of the new image.
    name: Str,
    /// The image to start from.
    base: String,
    #[arg(flatten)]
    request: Request,
    /// Let anyone download the image.
    #[arg(default)]
    public: bool,
    /// A dry run, which publishes nothing.
    #[arg(default)]
    test: bool,
    #[arg(flatten)]
    place: Place,
}

impl SlsBuild {
    fn build(&self, cx: &Call, instance: &Instance) -> Result<Value> {
        instance.start()?;
        let returned =
            self.request.apply(cx, &instance.inside()?, self.test, Leaving::RemoveBinary)?;
        let result = returned.output.to_value();
        let outcome = summarise(returned);
        if outcome.result == Verdict::Failure {
            bail!("no image was published. {}", outcome.comment);
        }
        if self.test {
            return Ok(map! { "result" => result, "published" => false, "comment" => "A dry run publishes nothing" }.into());
        }
        // An init that has only just started may not yet listen for a request to stop.
        instance
            .stop(Stop::Within(std::time::Duration::from_secs(30)))
            .or_else(|_| instance.stop(Stop::Kill))?;
        let fingerprint = instance.publish(&self.name, self.public)?;
        Ok(map! { "result" => result, "published" => map! { "alias" => &self.name, "fingerprint" => fingerprint } }.into())
    }
}

impl Function for SlsBuild {
    fn call(self, cx: &Call) -> Result<Value> {
        self.request.application(self.test)?;
        let instance =
            self.place.instance(cx, &format!("salar-build-{:08x}", fastrand::u32(..)))?;
        instance.create(&Creation { image: self.base.clone(), ..Creation::default() })?;
        let built = self.build(cx, &instance);
        let deleted = instance.delete(true);
        built.and_then(|built| deleted.map(|()| built))
    }
}
