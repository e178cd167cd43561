//! An answer as bytes, with all that its responses need made once.

use super::answer::Answer;
use super::problem::{Problem, Result};
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::Response;
use flate2::{Compress, Compression, FlushCompress, Status};
use siphasher::sip128::SipHasher13;
use std::cell::RefCell;
use std::time::{Duration, Instant};

pub const DELAYED: HeaderName = HeaderName::from_static("rankboard-delayed");
const MAX_BYTES: usize = 8 << 20;
/// A shorter body goes in one packet as it is.
const WORTH_COMPRESSING: usize = 1_024;
/// The headers of a page, and its place in the cache.
const OVERHEAD: usize = 2_048;
const STALE_IF_ERROR: u64 = 86_400;

pub struct Page {
    pub answer: Answer,
    pub body: Bytes,
    gzip: Option<Bytes>,
    /// It is weak, since it leaves out `as_of`: a page that was read again and has not changed still matches.
    pub etag: HeaderValue,
    headers: HeaderMap,
    made: Instant,
}

impl Page {
    /// Other caches may keep it for `lifetime`, or without one not at all.
    pub fn new(answer: Answer, lifetime: Option<Duration>) -> Result<Self> {
        let (json, steady) = answer.json();
        if json.len() > MAX_BYTES {
            return Err(Problem::Bad(format!("the answer would be over {} MiB; ask for fewer rows", MAX_BYTES >> 20)));
        }
        // With fixed keys, so that every instance behind a CDN gives the same tag.
        let digest = SipHasher13::new_with_keys(0, answer.delayed.into()).hash(&json.as_bytes()[..steady]).as_u128();
        let etag = value(format!("W/\"{digest:032x}\""));
        let control = lifetime.map_or_else(
            || "no-store".into(),
            |lifetime| {
                let (seconds, revalidating) = (lifetime.as_secs(), lifetime.as_secs().max(1));
                format!(
                    "public, max-age={seconds}, stale-while-revalidate={revalidating}, stale-if-error={STALE_IF_ERROR}"
                )
            },
        );
        let mut headers = HeaderMap::with_capacity(8);
        headers.extend([
            (header::CONTENT_TYPE, HeaderValue::from_static("application/json")),
            (header::CACHE_CONTROL, value(control)),
            (header::ETAG, etag.clone()),
            (header::VARY, HeaderValue::from_static("accept-encoding")),
        ]);
        headers.extend(answer.delayed.then_some((DELAYED, HeaderValue::from_static("true"))));
        let gzip = if json.len() >= WORTH_COMPRESSING { gzip(json.as_bytes()) } else { None };
        Ok(Self { answer, body: Bytes::copy_from_slice(json.as_bytes()), gzip, etag, headers, made: Instant::now() })
    }

    /// The bytes that it holds.
    pub fn size(&self) -> usize {
        OVERHEAD + self.answer.size() + self.body.len() + self.gzip.as_ref().map_or(0, Bytes::len)
    }

    pub fn respond(&self, request: &HeaderMap) -> Response {
        let mut headers = self.headers.clone();
        if let age @ 1.. = self.made.elapsed().as_secs() {
            headers.insert(header::AGE, age.into());
        }
        let (status, body) = match &self.gzip {
            _ if is_known(request, &self.etag) => (StatusCode::NOT_MODIFIED, Bytes::new()),
            Some(gzip) if accepts_gzip(request) => {
                headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
                (StatusCode::OK, gzip.clone())
            }
            _ => (StatusCode::OK, self.body.clone()),
        };
        let mut response = Response::new(Body::from(body));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        response
    }
}

fn value(text: String) -> HeaderValue {
    HeaderValue::try_from(text).expect("our own headers are printable ASCII")
}

/// `None` if that would be no shorter.
fn gzip(bytes: &[u8]) -> Option<Bytes> {
    thread_local! {
        /// Its state is large, and a new one for each page leaves holes in the heap that outgrow the cache.
        static COMPRESSOR: RefCell<Compress> = RefCell::new(Compress::new_gzip(Compression::default(), 15));
    }
    let mut packed = Vec::with_capacity(bytes.len());
    let status = COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.reset();
        compressor.compress_vec(bytes, &mut packed, FlushCompress::Finish)
    });
    (status.ok()? == Status::StreamEnd).then(|| Bytes::copy_from_slice(&packed))
}

/// The items of a header that is a list.
fn items(request: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    request.get_all(name).into_iter().flat_map(|line| line.to_str().unwrap_or_default().split(',')).map(str::trim)
}

fn is_known(request: &HeaderMap, etag: &HeaderValue) -> bool {
    let opaque = &etag.as_bytes()[2..];
    items(request, header::IF_NONE_MATCH).any(|tag| tag == "*" || tag.trim_start_matches("W/").as_bytes() == opaque)
}

fn accepts_gzip(request: &HeaderMap) -> bool {
    let wanted = |coding: &str| {
        items(request, header::ACCEPT_ENCODING).find_map(|item| {
            let (name, weight) = item.split_once(';').unwrap_or((item, ""));
            let refused = weight.split_once('=').is_some_and(|(_, weight)| weight.trim().parse() == Ok(0.0));
            name.trim_end().eq_ignore_ascii_case(coding).then_some(!refused)
        })
    };
    wanted("gzip").or_else(|| wanted("*")).unwrap_or(false)
}
