//! A stand-in for a primary, which sends a replica exactly the bytes that a test chooses.

use std::io::{BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use crate::{PATIENCE, Port, Reply, Server, wait_for};

/// The primary's end of one replica's link, on a private loopback port. Dropping it breaks the link.
#[derive(Debug)]
pub struct MockPrimary {
    link: TcpStream,
    _port: Port,
}

impl MockPrimary {
    /// Makes `replica` follow it, and announces a full sync at offset 0 with an RDB of `rdb_bytes`.
    pub fn full_sync(replica: &Server, rdb_bytes: usize) -> MockPrimary {
        let port = Port::reserve();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.number())).expect("a reserved port");
        listener.set_nonblocking(true).expect("a listener");
        replica.client().ok(format!("REPLICAOF 127.0.0.1 {}", port.number()));
        let (link, _) = wait_for("the replica to connect", || listener.accept().ok());
        link.set_nonblocking(false).and_then(|()| link.set_read_timeout(Some(PATIENCE))).expect("a socket");
        let mut input = BufReader::new(link.try_clone().expect("a socket"));
        let mut primary = MockPrimary { link, _port: port };
        loop {
            match Reply::read(&mut input).expect("the replica's handshake").to_json()[0].as_str() {
                Some("PING") => primary.send(b"+PONG\r\n"),
                Some("REPLCONF") => primary.send(b"+OK\r\n"),
                Some("PSYNC") => break,
                other => panic!("{other:?} in a replica's handshake"),
            }
        }
        primary.send(format!("+FULLRESYNC {} 0\r\n${rdb_bytes}\r\n", "1".repeat(40)).as_bytes());
        primary
    }

    /// Sends more of the RDB, or of the stream that follows it.
    pub fn send(&mut self, bytes: &[u8]) {
        self.link.write_all(bytes).expect("sending to the replica");
    }
}
