//! Keeping passwords out of messages, including those of libraries that quote their input.

use std::ffi::OsString;
use std::sync::{Mutex, PoisonError};

const MASK: &str = "***";

static ARGUMENTS: Mutex<Vec<OsString>> = Mutex::new(Vec::new());

/// Notes a command line, whose URLs [`hide`] then knows.
pub fn remember(arguments: &[OsString]) {
    ARGUMENTS.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(arguments);
}

/// Masks the password of every URL in `message`.
pub fn hide(message: &str) -> String {
    // The URLs that we were given are known whole, even if a password has a space or a quote.
    let variables = std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"RANKCTL_"));
    let arguments = ARGUMENTS.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let given = arguments.into_iter().chain(variables.map(|(_, value)| value));
    let mut message = message.to_owned();
    for argument in given {
        let argument = argument.to_string_lossy();
        if let Some((_, rest)) = argument.split_once("://") {
            message = message.replace(&format!("://{rest}"), &mask_url(&format!("://{rest}")));
        }
    }
    message.split_inclusive(char::is_whitespace).map(mask_url).collect()
}

fn mask_url(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else {
        return text.into();
    };
    let rest = mask_options(rest);
    match rest.rsplit_once('@').and_then(|(login, place)| Some((login.split_once(':')?.0, place))) {
        Some((user, place)) => format!("{scheme}://{user}:{MASK}@{place}"),
        None => format!("{scheme}://{rest}"),
    }
}

fn mask_options(rest: &str) -> String {
    let Some((place, options)) = rest.split_once('?') else {
        return rest.into();
    };
    let mask = |option: &str| match option.split_once('=') {
        Some((name, value)) if name.to_ascii_lowercase().contains("pass") => {
            format!("{name}={MASK}{}", &value[value.trim_end().len()..])
        }
        _ => option.to_owned(),
    };
    format!("{place}?{}", options.split('&').map(mask).collect::<Vec<_>>().join("&"))
}

#[cfg(test)]
mod tests {
    use super::hide;

    #[test]
    fn masks_passwords_and_keeps_the_rest() {
        for (message, shown) in [
            ("bad 'redis://ann:p@s/s@host:1' here", "bad 'redis://ann:***@host:1' here"),
            ("mysql://:x@h and postgres://u:y@h", "mysql://:***@h and postgres://u:***@h"),
            ("unix:///s?db=1&pass=x@y failed", "unix:///s?db=1&pass=*** failed"),
            ("redis://host:6379 ann@example.com", "redis://host:6379 ann@example.com"),
        ] {
            assert_eq!(hide(message), shown);
        }
    }
}
