//! Loopback ports that no other test, in this process or another, is given.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};

/// A cluster node also listens this far above its port.
const BUS_OFFSET: u16 = 10_000;
/// Ports and bus ports both stay below the range that systems use for outgoing connections.
const FIRST: u16 = 11_000;

/// A free TCP port and its cluster bus port, reserved until this is dropped.
#[derive(Debug)]
pub struct Port {
    number: u16,
    /// The UDP port of the same number is the lock: it holds across processes and while the
    /// server restarts, and the system releases it however the test ends.
    _lock: UdpSocket,
}

impl Port {
    /// Reserves a port.
    pub fn reserve() -> Port {
        let start = RandomState::new().hash_one(()) as u16 % BUS_OFFSET;
        (0..BUS_OFFSET).find_map(|step| Port::claim(FIRST + (start + step) % BUS_OFFSET)).expect("a free loopback port")
    }

    fn claim(number: u16) -> Option<Port> {
        let lock = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        for port in [number, number + BUS_OFFSET] {
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        }
        Some(Port { number, _lock: lock })
    }

    /// The port's number.
    pub fn number(&self) -> u16 {
        self.number
    }
}
