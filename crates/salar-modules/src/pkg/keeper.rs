//! Taking back changes to packages. One that a run installed is removed and never purged, since a purge
//! may delete data.

use salar_data::{ErrorKind, Map, Result, Str, Value, map};
use salar_engine::Scope;
use salar_engine::history::{Case, Keeper, Reversal, Undoing};
use salar_host::{Note, Thing};

use super::Packages;
use super::manager::Target;

/// The keeper of all the packages, which are described by their versions.
pub struct Installed;

/// The keeper of the holds on packages.
pub struct Holds;

/// Says that packages are about to change, and which ones were asked for.
pub(super) fn announce(packages: &Packages, targets: &[Target]) {
    let key = targets.iter().map(|it| &it.name).collect();
    packages.host.note(Note::Changing(&Thing { key, ..Thing::new("package", "") }));
}

fn as_map(value: &Value) -> Map {
    value.as_map().cloned().unwrap_or_default()
}

/// Returns the packages to install, each with its version, and those to remove.
fn differences(now: &Map, wanted: &Map) -> (Vec<(String, String)>, Vec<String>) {
    let coming = wanted
        .entries()
        .into_iter()
        .filter(|(name, version)| now.lookup(name).as_ref() != Some(version));
    let going = now.keys().into_iter().filter(|name| wanted.lookup(name).is_none());
    (
        coming.map(|(name, version)| (name.to_string(), version.to_string())).collect(),
        going.map(|it| it.to_string()).collect(),
    )
}

/// Returns why packages cannot be removed, if others would go with them that are not `excused`.
fn objection(
    packages: &Packages,
    going: &[String],
    excused: &[(String, String)],
) -> Result<Option<String>> {
    let mut others =
        if going.is_empty() { Vec::new() } else { packages.manager.dependents(packages, going)? };
    others.retain(|other| !going.contains(other) && !excused.iter().any(|(name, _)| name == other));
    Ok((!others.is_empty())
        .then(|| format!("{} cannot be removed without {}", going.join(", "), others.join(", "))))
}

impl Keeper for Installed {
    fn kind(&self) -> &'static str {
        "package"
    }

    fn observe(&self, cx: &Scope, _: &Thing) -> Result<Value> {
        let inventory = Packages::new(cx, cx.host())?.inventory()?;
        let all = inventory.broken.iter().chain(&inventory.installed);
        Ok(all.map(|(name, versions)| (name, versions.join(","))).collect::<Map>().into())
    }

    fn plan(&self, cx: &Scope, case: &Case) -> Result<Reversal> {
        let (now, after) = (as_map(case.now), as_map(case.after).shallow_copy());
        // Of a transaction that was cut off, only the packages that it was asked for are known to be its own.
        for name in case.thing.key.one_or_many().iter().filter(|_| case.is_open) {
            after.insert(name, now.lookup(name));
        }
        let mut reversal = Case { after: &after.into(), is_open: false, ..*case }.revert();
        let (packages, wanted) =
            (Packages::new(cx, cx.host())?, as_map(&reversal.wanted).shallow_copy());
        let (mut coming, going) = differences(&now, &wanted);
        let offers = packages
            .offers(&Vec::from_iter(coming.iter().map(|it| it.0.as_str())), &Default::default())?;
        let is_offered = |(name, version): &(String, String)| {
            offers.get(name).is_some_and(|it| it.versions.contains(version))
        };
        let mut stay = Vec::new();
        for (name, version) in coming.extract_if(.., |it| !is_offered(it)) {
            reversal.left.push(format!("no repository has {name} {version} any more"));
            stay.push(name);
        }
        if let Some(reason) = objection(&packages, &going, &coming)? {
            reversal.left.push(reason);
            stay.extend(going);
        }
        for name in stay {
            match now.get(&name) {
                Some(version) => wanted.insert(name, version),
                None => wanted.remove(name.as_str()),
            };
        }
        Ok(Reversal { wanted: wanted.into(), ..reversal })
    }

    fn restore(
        &self,
        cx: &Undoing,
        thing: &Thing,
        now: &Value,
        wanted: &Value,
    ) -> Result<Option<String>> {
        let (coming, _) = differences(&as_map(now), &as_map(wanted));
        if !coming.is_empty() {
            let pkgs: Value =
                coming.iter().map(|(name, version)| map! { name => version }).collect();
            let how = map! { "pkgs" => pkgs, "allow_downgrades" => true, "install_recommends" => false, "refresh" => false };
            cx.apply("pkg.installed", "undo", how)?;
        }
        let (packages, present) =
            (Packages::new(&cx.scope, &cx.host)?, as_map(&self.observe(&cx.scope, thing)?));
        let (_, mut going) = differences(&as_map(now), &as_map(wanted));
        going.retain(|name| present.contains(name));
        match objection(&packages, &going, &[])? {
            None if !going.is_empty() => {
                let how =
                    map! { "pkgs" => going, "setopt" => "clean_requirements_on_remove=False" };
                cx.apply("pkg.removed", "undo", how).map(|()| None)
            }
            objection => Ok(objection),
        }
    }

    fn is_public(&self) -> bool {
        true
    }

    fn made(&self, _: &Thing, before: &Value, after: &Value) -> Vec<Str> {
        differences(&as_map(after), &as_map(before)).1.into_iter().map(Str::from).collect()
    }

    fn is_there(&self, cx: &Scope, name: &str) -> bool {
        self.observe(cx, &Thing::default()).is_ok_and(|all| all.get(name).is_some())
    }
}

impl Keeper for Holds {
    fn kind(&self) -> &'static str {
        "hold"
    }

    fn observe(&self, cx: &Scope, _: &Thing) -> Result<Value> {
        let packages = Packages::new(cx, cx.host())?;
        let held = match packages.manager.holds(&packages) {
            Err(error) if *error.kind() == ErrorKind::Unsupported => Default::default(),
            held => held?,
        };
        Ok(held.into_iter().map(|name| (name, true)).collect::<Map>().into())
    }

    fn restore(
        &self,
        cx: &Undoing,
        _: &Thing,
        now: &Value,
        wanted: &Value,
    ) -> Result<Option<String>> {
        let (packages, (coming, going)) =
            (Packages::new(&cx.scope, &cx.host)?, differences(&as_map(now), &as_map(wanted)));
        super::holds::set(&packages, &cx.host, &going, false)?;
        super::holds::set(
            &packages,
            &cx.host,
            &Vec::from_iter(coming.into_iter().map(|it| it.0)),
            true,
        )
        .map(|_| None)
    }

    fn is_public(&self) -> bool {
        true
    }
}
