//! A load generator that costs little: requests are encoded ahead, and replies only counted.

use std::fmt::{Display, Write as _};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use crate::machine::give_way;

/// Encoded commands, cut into rounds. A round is sent whole, and answered before the next.
#[derive(Default)]
pub struct Requests {
    bytes: Vec<u8>,
    /// Where each round ends in `bytes`, and how many commands it has.
    rounds: Vec<(usize, usize)>,
    open: usize,
    line: String,
}

impl Requests {
    /// Adds a command whose arguments are separated by spaces.
    pub fn push(&mut self, command: impl Display) {
        self.line.clear();
        write!(self.line, "{command}").expect("writing to memory");
        let words = self.line.split_ascii_whitespace();
        header(&mut self.bytes, b'*', words.clone().count());
        for word in words {
            header(&mut self.bytes, b'$', word.len());
            self.bytes.extend_from_slice(word.as_bytes());
            self.bytes.extend_from_slice(b"\r\n");
        }
        self.open += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn end_round(&mut self) {
        if self.open > 0 {
            self.rounds.push((self.bytes.len(), self.open));
            self.open = 0;
        }
    }
}

fn header(bytes: &mut Vec<u8>, kind: u8, length: usize) {
    bytes.push(kind);
    bytes.extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
    bytes.extend_from_slice(b"\r\n");
}

/// A RESP2 connection.
pub struct Wire {
    stream: BufReader<TcpStream>,
    line: Vec<u8>,
}

impl Wire {
    pub fn connect(port: u16) -> Wire {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).expect("connecting");
        stream.set_nodelay(true).expect("TCP_NODELAY");
        Wire { stream: BufReader::with_capacity(1 << 18, stream), line: Vec::new() }
    }

    /// Sends every round, and gives the number of nils in the replies. An error reply panics.
    pub fn run(&mut self, requests: &Requests) -> usize {
        let (mut start, mut nils) = (0, 0);
        for &(end, commands) in &requests.rounds {
            let sent = self.stream.get_mut().write_all(&requests.bytes[start..end]);
            nils += answered(sent.and_then(|()| self.skip(commands)));
            start = end;
        }
        nils
    }

    /// Sends any number of commands, in constant memory.
    pub fn stream(&mut self, commands: impl IntoIterator<Item = impl Display>) {
        const ROUND_BYTES: usize = 1 << 16;
        let (mut commands, mut pending) = (commands.into_iter().peekable(), 0);
        while pending > 0 || commands.peek().is_some() {
            // While the server works on the round before.
            let mut requests = Requests::default();
            while requests.bytes.len() < ROUND_BYTES
                && let Some(command) = commands.next()
            {
                requests.push(command);
            }
            answered(self.skip(pending));
            give_way();
            answered(self.stream.get_mut().write_all(&requests.bytes));
            pending = requests.open;
        }
    }

    fn skip(&mut self, mut pending: usize) -> io::Result<usize> {
        let mut nils = 0;
        while pending > 0 {
            pending -= 1;
            self.line.clear();
            self.stream.read_until(b'\n', &mut self.line)?;
            match self.line.trim_ascii_end() {
                [b'+' | b':', ..] => {}
                b"$-1" | b"*-1" => nils += 1,
                [b'*', digits @ ..] => pending += length(digits),
                [b'$', digits @ ..] => {
                    let size = length(digits) + 2;
                    if self.stream.buffer().len() >= size {
                        self.stream.consume(size);
                    } else {
                        io::copy(&mut (&mut self.stream).take(size as u64), &mut io::sink())?;
                    }
                }
                [] => return Err(io::ErrorKind::UnexpectedEof.into()),
                error => return Err(io::Error::other(error.escape_ascii().to_string())),
            }
        }
        Ok(nils)
    }
}

fn answered<T>(outcome: io::Result<T>) -> T {
    outcome.unwrap_or_else(|error| panic!("the server: {error}"))
}

fn length(digits: &[u8]) -> usize {
    digits.iter().fold(0, |sum, digit| sum * 10 + usize::from(digit - b'0'))
}
