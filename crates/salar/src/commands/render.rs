use salar_data::{Map, Result, error};
use salar_engine::{Matches, Problems, Template};
use salar_host::Host;

use crate::console::{self, defused};
use crate::viewpoint::Viewpoint;

#[derive(clap::Args)]
pub struct Render {
    /// The name of the SLS, or the path of any template in the file roots
    #[arg(value_name = "SLS")]
    name: String,
    #[command(flatten)]
    viewpoint: Viewpoint,
}

impl Render {
    pub fn run(self, host: &Host) -> Result<u8> {
        let job = self.viewpoint.job(host)?;
        let run = self.viewpoint.tree.dry_run(&job)?;
        let (saltenv, name) = (run.settings().saltenv(), self.name.trim_start_matches("salt://"));
        let stem = name.replace('.', "/");
        let places = [format!("{stem}.sls"), format!("{stem}/init.sls"), name.into()];
        let found =
            places.iter().find_map(|path| Some((path, run.source(&saltenv, path).transpose()?)));
        let (path, source) = found
            .ok_or_else(|| error!("there is no SLS or file `{name}` in environment `{saltenv}`"))?;
        let sls = path
            .strip_suffix("/init.sls")
            .or(path.strip_suffix(".sls"))
            .map(|it| it.replace('/', "."));
        let (source, default) = (source?, &run.settings().render.renderer);
        let pipeline = salar_render::shebang(&source.text).unwrap_or(default);
        let is_jinja = sls.is_none() || pipeline.contains("jinja");
        let template = Template {
            source: source.clone(),
            path: Some(path),
            saltenv: &saltenv,
            sls: sls.as_deref(),
            context: Map::new(),
        };
        let text = if is_jinja {
            run.template("jinja", template)
        } else {
            run.render(template, default)
                .and_then(|data| salar_data::yaml::dump(&data, &salar_data::yaml::Style::default()))
        };
        let text = text.map_err(|error| error.redacted(run.secrets()))?;
        if run.settings().output.show_secrets {
            return console::print(&defused(&text)).map(|()| 0);
        }
        // The arguments of its states may be secrets too.
        let mut problems = Problems::default();
        let high = run.load(&Matches::named(&saltenv, sls.map(Into::into)), &mut problems);
        run.hide_secrets_of(&run.link(high, false, &mut problems).chunks);
        console::print(&defused(&run.secrets().redact(&text))).map(|()| 0)
    }
}
