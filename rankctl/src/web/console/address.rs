//! The console's addresses. Names go in the query and never in the path, where a browser would resolve `..`.

use maud::{Markup, Render, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};
use std::collections::BTreeMap;
use std::fmt;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');
/// A form field that holds part of a query. Browsers change the bytes of other fields: line ends, and all but UTF-8.
pub const KEEP: &str = "keep";

/// A path, and parameters whose values are any bytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Address {
    path: String,
    params: BTreeMap<String, Vec<u8>>,
}

impl Address {
    pub fn new(path: &str) -> Self {
        Self { path: path.into(), params: BTreeMap::new() }
    }

    pub fn parse(path: &str, query: &[u8]) -> Self {
        Self { path: path.into(), params: pairs(query).collect() }
    }

    /// The tidy address for what a form has sent, if it has [`KEEP`] fields. Blank inputs are left out.
    pub fn from_form(path: &str, query: &[u8]) -> Option<Self> {
        let (kept, typed): (Vec<_>, Vec<_>) = pairs(query).partition(|(name, _)| name == KEEP);
        let params = kept.iter().flat_map(|(_, part)| pairs(part)).filter(|(name, _)| name != KEEP);
        let params = params.chain(typed.into_iter().filter(|(_, value)| !value.is_empty())).collect();
        (!kept.is_empty()).then(|| Self { path: path.into(), params })
    }

    /// The same parameters for another page.
    pub fn at(&self, path: &str) -> Self {
        Self { path: path.into(), params: self.params.clone() }
    }

    pub fn with(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.params.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn maybe(self, name: &str, value: Option<impl AsRef<[u8]>>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self.without(&[name]),
        }
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.params.retain(|name, _| !names.contains(&name.as_str()));
        self
    }

    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.params.get(name).map(Vec::as_slice)
    }

    pub fn text(&self, name: &str) -> Result<Option<&str>, BadAddress> {
        let text = self.bytes(name).map(str::from_utf8).transpose();
        text.map_err(|_| BadAddress(format!("“{name}” must be UTF-8 text.")))
    }

    pub fn required(&self, name: &str) -> Result<&[u8], BadAddress> {
        self.bytes(name).ok_or_else(|| BadAddress(format!("The address needs “{name}”.")))
    }

    /// A whole number from 1 to `most`, with or without commas.
    pub fn number(&self, name: &str, most: u64) -> Result<Option<u64>, BadAddress> {
        let read = |text: &str| text.trim().replace(',', "").parse().ok().filter(|number| (1..=most).contains(number));
        let bad = || BadAddress(format!("“{name}” must be a whole number from 1 to {most}."));
        self.text(name)?.map(|text| read(text).ok_or_else(bad)).transpose()
    }

    pub fn query(&self) -> String {
        let pair = |(name, value): (&String, &Vec<u8>)| format!("{}={}", encode(name.as_bytes()), encode(value));
        self.params.iter().map(pair).collect::<Vec<_>>().join("&")
    }

    /// A form that leads to this address, with its inputs added.
    pub fn form(&self, class: &str, inputs: Markup) -> Markup {
        html! {
            form class=(class) action=(self.path) { input type="hidden" name=(KEEP) value=(self.query()); (inputs) }
        }
    }
}

/// What is wrong with an address, as a sentence.
pub struct BadAddress(pub String);

pub fn encode(bytes: &[u8]) -> String {
    percent_encode(bytes, ESCAPED).to_string()
}

fn pairs(query: &[u8]) -> impl Iterator<Item = (String, Vec<u8>)> {
    let decode = |part: &[u8]| {
        let spaced: Vec<_> = part.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
        percent_decode(&spaced).collect::<Vec<_>>()
    };
    query.split(|&byte| byte == b'&').filter(|pair| !pair.is_empty()).map(move |pair| {
        let mut halves = pair.splitn(2, |&byte| byte == b'=').map(decode);
        (String::from_utf8_lossy(&halves.next().unwrap_or_default()).into_owned(), halves.next().unwrap_or_default())
    })
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.path, if self.params.is_empty() { "" } else { "?" }, self.query())
    }
}

impl Render for Address {
    fn render_to(&self, buffer: &mut String) {
        self.to_string().render_to(buffer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_survives_an_address_and_a_form() {
        let address = Address::new("/member").with("member", Vec::from_iter(0..=255)).with("empty", "");
        assert_eq!(Address::parse("/member", address.query().as_bytes()), address);
        let sent = format!("keep={}&view=a+b&blank=", encode(address.query().as_bytes()));
        assert_eq!(Address::from_form("/member", sent.as_bytes()), Some(address.with("view", "a b")));
        assert_eq!(Address::from_form("/member", b"view=day"), None);
    }
}
