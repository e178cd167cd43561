//! A blocking client that returns errors as values.

use std::collections::VecDeque;
use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};

use serde_json::Value;

use crate::{PATIENCE, Reply, bytes_of, error_of, split_words};

/// One connection. Replies come as JSON values: see [`Reply::to_json`].
#[derive(Debug)]
pub struct Client {
    stream: BufReader<TcpStream>,
    pushes: VecDeque<Value>,
}

impl Client {
    /// Connects to a loopback port, in RESP2. `HELLO 3` switches.
    pub fn connect(port: u16) -> io::Result<Client> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(Client { stream: BufReader::new(stream), pushes: VecDeque::new() })
    }

    /// Runs a line (see [`split_words`]). An error reply is a value.
    #[track_caller]
    pub fn run(&mut self, line: impl AsRef<str>) -> Value {
        self.call(&split_words(line.as_ref()))
    }

    /// Runs a line that must not fail.
    #[track_caller]
    pub fn ok(&mut self, line: impl AsRef<str>) -> Value {
        let reply = self.run(&line);
        assert!(error_of(&reply).is_none(), "{}: {reply}", line.as_ref());
        reply
    }

    /// Runs a line that must fail, and gives the error's text.
    #[track_caller]
    pub fn error(&mut self, line: impl AsRef<str>) -> String {
        let reply = self.run(&line);
        match error_of(&reply) {
            Some(text) => text.to_owned(),
            None => panic!("{}: expected an error, got {reply}", line.as_ref()),
        }
    }

    /// Runs a command given as binary-safe arguments. An error reply is a value.
    #[track_caller]
    pub fn call(&mut self, args: &[impl AsRef<[u8]>]) -> Value {
        self.call_raw(args).to_json()
    }

    /// As [`Client::call`], but keeps the wire types.
    #[track_caller]
    pub fn call_raw(&mut self, args: &[impl AsRef<[u8]>]) -> Reply {
        match self.send(args).and_then(|()| self.receive()) {
            Ok(reply) => reply,
            Err(error) => panic!("no reply to {}: {error}", describe(args)),
        }
    }

    /// As [`Client::call`], for a server that may be gone.
    pub fn try_call(&mut self, args: &[impl AsRef<[u8]>]) -> io::Result<Value> {
        self.send(args)?;
        Ok(self.receive()?.to_json())
    }

    /// Pipelines any number of lines, and gives their replies.
    #[track_caller]
    pub fn run_all(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Value> {
        self.pipeline(lines.into_iter().map(|line| split_words(line.as_ref())))
    }

    /// Pipelines any number of lines, none of which may fail.
    #[track_caller]
    pub fn ok_all(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Value> {
        let replies = self.run_all(lines);
        if let Some(at) = replies.iter().position(|reply| error_of(reply).is_some()) {
            panic!("command {at} of the pipeline: {}", replies[at]);
        }
        replies
    }

    /// Pipelines any number of commands given as arguments, and gives their replies.
    #[track_caller]
    pub fn pipeline<A: AsRef<[u8]>>(&mut self, commands: impl IntoIterator<Item = impl AsRef<[A]>>) -> Vec<Value> {
        // In batches, so that unread replies never weigh on the server's memory.
        const BATCH: usize = 1000;
        let mut commands = commands.into_iter().peekable();
        let mut replies = Vec::new();
        while commands.peek().is_some() {
            let mut wire = Vec::new();
            let batch = commands.by_ref().take(BATCH);
            let sent = batch.map(|args| encode(args.as_ref(), &mut wire)).count();
            self.stream.get_mut().write_all(&wire).expect("sending a pipeline");
            for _ in 0..sent {
                replies.push(self.receive().expect("a pipelined reply").to_json());
            }
        }
        replies
    }

    /// Sends a command without waiting for its reply.
    pub fn send(&mut self, args: &[impl AsRef<[u8]>]) -> io::Result<()> {
        let mut wire = Vec::new();
        encode(args, &mut wire);
        self.stream.get_mut().write_all(&wire)
    }

    /// Reads the next reply. RESP3 pushes on the way are kept for [`Client::take_pushes`].
    pub fn receive(&mut self) -> io::Result<Reply> {
        loop {
            match Reply::read(&mut self.stream)? {
                push @ Reply::Push(_) => self.pushes.push_back(push.to_json()),
                reply => return Ok(reply),
            }
        }
    }

    /// Runs a `SUBSCRIBE` or `PSUBSCRIBE` line, and waits until it holds.
    #[track_caller]
    pub fn subscribe(&mut self, line: &str) {
        let words = split_words(line);
        self.send(&words).expect("subscribing");
        for _ in 1..words.len() {
            let reply = self.next_push();
            assert!(reply.is_array(), "{line}: {reply}");
        }
    }

    /// Waits for the next push, or in RESP2 the next message.
    #[track_caller]
    pub fn next_push(&mut self) -> Value {
        match self.pushes.pop_front() {
            Some(push) => push,
            None => Reply::read(&mut self.stream).expect("a push").to_json(),
        }
    }

    /// Every RESP3 push that the server has sent so far. A `PING` marks the end, so an empty
    /// answer proves that there was none.
    #[track_caller]
    pub fn take_pushes(&mut self) -> Vec<Value> {
        self.ok("PING");
        self.pushes.drain(..).collect()
    }

    /// One field of a section of `INFO`, if it is there.
    #[track_caller]
    pub fn info(&mut self, section: &str, field: &str) -> Option<String> {
        let text = bytes_of(&self.ok(format!("INFO {section}")));
        String::from_utf8_lossy(&text)
            .lines()
            .find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.to_owned()))
    }

    /// One field of a section of `INFO`, which must be a whole number.
    #[track_caller]
    pub fn info_number(&mut self, section: &str, field: &str) -> u64 {
        match self.info(section, field).and_then(|text| text.parse().ok()) {
            Some(number) => number,
            None => panic!("INFO {section} has no number {field}"),
        }
    }

    /// The digest of the whole data set.
    #[track_caller]
    pub fn digest(&mut self) -> String {
        self.ok("DEBUG DIGEST").as_str().expect("a digest").to_owned()
    }
}

fn encode(args: &[impl AsRef<[u8]>], wire: &mut Vec<u8>) {
    write!(wire, "*{}\r\n", args.len()).expect("writing to memory");
    for arg in args {
        write!(wire, "${}\r\n", arg.as_ref().len()).expect("writing to memory");
        wire.extend_from_slice(arg.as_ref());
        wire.extend_from_slice(b"\r\n");
    }
}

fn describe(args: &[impl AsRef<[u8]>]) -> String {
    let shown = args.iter().take(40).map(|arg| format!("{:.80}", arg.as_ref().escape_ascii().to_string()));
    shown.collect::<Vec<_>>().join(" ")
}
