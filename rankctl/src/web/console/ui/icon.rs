//! Line drawings on a grid of 24.

use maud::{Markup, Render, html};

#[derive(Clone, Copy)]
pub enum Icon {
    Bars,
    Camera,
    Download,
    First,
    Keyboard,
    Last,
    Lock,
    Next,
    Pencil,
    Plug,
    Previous,
    Question,
    Search,
    Stop,
    Theme,
}

impl Render for Icon {
    fn render(&self) -> Markup {
        let ring = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
        let path = match self {
            Self::Bars => "M3 20v-9h6v9M9 20V5h6v15M15 20v-6h6v6M2 20h20",
            Self::Camera => "M3 8h4l2-3h6l2 3h4v11H3zM9 13a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
            Self::Download => "M12 4v11M7.5 11l4.5 4.5L16.5 11M5 20h14",
            Self::First => "M17 6l-6 6 6 6M7 6v12",
            Self::Keyboard => "M2.5 6h19v12h-19zM7 10h.01M10.3 10h.01M13.7 10h.01M17 10h.01M8 14.5h8",
            Self::Last => "M7 6l6 6-6 6M17 6v12",
            Self::Lock => "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
            Self::Next => "M9 6l6 6-6 6",
            Self::Pencil => "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
            Self::Plug => "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
            Self::Previous => "M15 6l-6 6 6 6",
            Self::Question => &format!("{ring}M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3q-1 .5-1 1.5M12 16.5h.01"),
            Self::Search => "M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0M16 16l4.5 4.5",
            Self::Stop => &format!("{ring}M5.7 5.7l12.6 12.6"),
            Self::Theme => "M20 14.5A8.5 8.5 0 1 1 9.5 4A7 7 0 0 0 20 14.5z",
        };
        html! { svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(path) {} } }
    }
}
