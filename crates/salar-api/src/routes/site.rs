//! The files of a web application such as SaltGUI, which need no login.

use std::path::{Path, PathBuf};

use hyper::Method;
use salar_fleet::daemon::host;

use super::no_such_path;
use crate::Api;
use crate::message::{Outcome, Request, Response, respond, with_header};

/// Returns the segments of a request's path that follow those of `start`.
fn below<'a>(request: &'a Request, start: &str) -> Option<&'a [String]> {
    let start: Vec<_> = start.split('/').filter(|segment| !segment.is_empty()).collect();
    let (head, rest) = request.segments.split_at_checked(start.len())?;
    (head == start && !start.is_empty()).then_some(rest)
}

/// Returns the application's file that a request names. Any other request is the API's.
pub(super) fn locate(api: &Api, request: &Request) -> Option<PathBuf> {
    let settings = &api.settings;
    if request.head.method != Method::GET {
        return None;
    }
    if let Some((folder, names)) =
        settings.static_folder.as_ref().zip(below(request, &settings.static_path))
    {
        let is_plain = |name: &String| !name.starts_with('.') && !name.contains(['/', '\0']);
        return names.iter().all(is_plain).then(|| folder.join(PathBuf::from_iter(names)));
    }
    let is_browser = request.wants_page();
    let is_page =
        below(request, &settings.app_path).is_some() || (is_browser && request.segments.is_empty());
    settings.app.clone().filter(|_| is_page)
}

/// Answers with the file that [`locate`] finds.
pub(super) fn serve(api: &Api, request: &Request) -> Outcome<Response> {
    let host = host();
    let file = locate(api, request).filter(|file| host.is_file(file)).ok_or_else(no_such_path)?;
    let response = respond(200, media_type(&file), host.read(&file)?.ok_or_else(no_such_path)?);
    // No other site may show the page, with its session, below a button of its own.
    let response = with_header(response, "x-frame-options", "SAMEORIGIN");
    Ok(with_header(response, "x-content-type-options", "nosniff"))
}

fn media_type(file: &Path) -> &'static str {
    match file.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
        "css" => "text/css; charset=utf-8",
        "gif" => "image/gif",
        "htm" | "html" => "text/html; charset=utf-8",
        "ico" => "image/x-icon",
        "jpeg" | "jpg" => "image/jpeg",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "json" | "map" => "application/json",
        "png" => "image/png",
        "svg" => "image/svg+xml",
        "txt" => "text/plain; charset=utf-8",
        "woff2" => "font/woff2",
        _ => "application/octet-stream",
    }
}
