//! The page for an iframe, an overlay or a wall screen. It holds no rows: `embed.js` fetches them.

use super::ask::{Parameters, What, Window};
use super::problem::{Problem, Result};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use maud::{DOCTYPE, html};
use sha2::{Digest, Sha256};
use std::sync::LazyLock;

const THEMES: [&str; 4] = ["auto", "light", "dark", "overlay"];
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'";

/// In the assets' addresses, so that no cache joins a new page to an old script.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let digest =
        Sha256::new().chain_update(include_str!("embed.css")).chain_update(include_str!("embed.js")).finalize();
    digest[..6].iter().map(|byte| format!("{byte:02x}")).collect()
});

/// Other parameters are let pass, since sites add their own to the links that people share.
pub fn page(board: &str, mut parameters: Parameters) -> Result<Response> {
    let count = match parameters.top(None)? {
        What::Rows(Window::Top { count, .. }, _) => count,
        _ => 0,
    };
    let (title, refresh) = (parameters.text("title")?, parameters.number("refresh", 86_400)?);
    let title = title.as_deref().unwrap_or(board);
    let theme = parameters.text("theme")?.unwrap_or_else(|| "auto".into());
    if !THEMES.contains(&&theme[..]) {
        return Err(Problem::Bad(format!("theme must be one of {}", THEMES.join(", "))));
    }
    // The addresses are relative, so that a proxy may put the service under any path.
    let markup = html! {
        (DOCTYPE)
        html lang="en" data-theme=(theme) data-count=(count) data-refresh=[refresh] {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="data:,";
                link rel="stylesheet" href={ "../assets/embed.css?" (*VERSION) };
                script type="module" src={ "../assets/embed.js?" (*VERSION) } {}
            }
            body {
                main {
                    header {
                        div { h1 #title dir="auto" { (title) } p #about {} }
                        p #state role="status" {}
                    }
                    table aria-labelledby="title" { thead { tr #headings {} } tbody #rows {} }
                    p #notice hidden {}
                    noscript { p { "This table needs JavaScript." } }
                }
            }
        }
    };
    Ok(([(header::CONTENT_SECURITY_POLICY, POLICY), (header::CACHE_CONTROL, "public, max-age=60")], markup)
        .into_response())
}
