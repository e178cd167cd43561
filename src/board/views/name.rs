//! The names of views.

use crate::board::error::{Quoted, Result, fail};
use crate::board::settings::limits;
use crate::calendar::{Period, Unit, Window};

/// A view that can take writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OpenId {
    #[default]
    All,
    Period(Period),
    Window(Window),
}

impl OpenId {
    #[inline(always)]
    pub fn period(self) -> Option<Period> {
        if let Self::Period(period) = self { Some(period) } else { None }
    }

    #[inline(always)]
    pub fn window(self) -> Option<Window> {
        if let Self::Window(window) = self { Some(window) } else { None }
    }
}

/// A view, named so that the name means the same at any time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ViewId {
    All,
    Period(Period),
    /// An `AUTOSNAP`: `all` as it stood at the end of the period.
    Auto(Period),
    Window(Window),
    Named(Vec<u8>),
}

impl From<OpenId> for ViewId {
    fn from(id: OpenId) -> Self {
        match id {
            OpenId::All => Self::All,
            OpenId::Period(period) => Self::Period(period),
            OpenId::Window(window) => Self::Window(window),
        }
    }
}

impl ViewId {
    pub fn open_id(&self) -> Option<OpenId> {
        match self {
            Self::All => Some(OpenId::All),
            Self::Period(period) => Some(OpenId::Period(*period)),
            Self::Window(window) => Some(OpenId::Window(*window)),
            Self::Auto(_) | Self::Named(_) => None,
        }
    }

    pub fn name(&self) -> Vec<u8> {
        match self {
            Self::All => b"all".to_vec(),
            Self::Period(period) => period.name().into_bytes(),
            Self::Auto(period) => format!("all:{}", period.name()).into_bytes(),
            Self::Window(window) => window.name().into_bytes(),
            Self::Named(name) => name.clone(),
        }
    }
}

/// A view as a command names it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ViewName {
    #[default]
    Default,
    Fixed(ViewId),
    /// Counted back from the current period.
    Back {
        auto: bool,
        unit: Unit,
        count: u32,
    },
}

fn split_word(text: &[u8]) -> (&[u8], Option<&[u8]>) {
    match text.iter().position(|&byte| byte == b':') {
        Some(colon) => (&text[..colon], Some(&text[colon + 1..])),
        None => (text, None),
    }
}

impl ViewName {
    /// Whether the name belongs to `all` and the calendar, so that no snapshot may have it.
    pub fn is_reserved(name: &[u8]) -> bool {
        let word = split_word(name).0;
        word.eq_ignore_ascii_case(b"all") || Unit::parse(word).is_some()
    }

    pub fn parse(text: &[u8]) -> Result<Self> {
        if text.len() > limits::NAME_BYTES {
            fail!("view name {} is past the limit of 256 bytes", Quoted(text));
        }
        if !Self::is_reserved(text) {
            return Ok(Self::Fixed(ViewId::Named(text.to_vec())));
        }
        let (auto, (word, when)) = match split_word(text) {
            (word, rest) if Unit::parse(word).is_some() => (false, (word, rest)),
            (_, None) => return Ok(Self::Fixed(ViewId::All)),
            (_, Some(rest)) => (true, split_word(rest)),
        };
        let Some(unit) = Unit::parse(word) else {
            fail!("view {} is malformed: an AUTOSNAP is named like all:day:-1", Quoted(text));
        };
        let count = match when {
            None | Some(b"0") => 0,
            Some([b'-', digits @ ..]) if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => {
                digits.iter().fold(0_u32, |sum, digit| sum.saturating_mul(10).saturating_add(u32::from(digit - b'0')))
            }
            Some(date) => {
                if let Some(window) = Window::parse(unit, date).filter(|_| !auto) {
                    return Ok(Self::Fixed(ViewId::Window(window)));
                }
                let Some(period) = Period::parse_date(unit, date) else {
                    let (name, form) = (unit.name(), unit.date_form());
                    fail!("view {} is malformed or no real date: use {name}:-1 or {name}:{form}", Quoted(text));
                };
                return Ok(Self::Fixed(if auto { ViewId::Auto(period) } else { ViewId::Period(period) }));
            }
        };
        Ok(Self::Back { auto, unit, count })
    }
}
