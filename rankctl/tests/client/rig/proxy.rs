//! A relay to a server that can lose a reply, as a network does.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

type Trigger = Arc<Mutex<Option<&'static str>>>;

pub struct Proxy {
    port: u16,
    trigger: Trigger,
}

impl Proxy {
    pub fn to(server_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), trigger: Trigger::default() };
        let trigger = proxy.trigger.clone();
        thread::spawn(move || -> io::Result<()> {
            loop {
                let (client, _) = listener.accept()?;
                let server = TcpStream::connect((Ipv4Addr::LOCALHOST, server_port))?;
                relay(client, server, trigger.clone())?;
            }
        });
        proxy
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// The next request that contains `word` reaches the server, but its reply is lost.
    pub fn lose_reply_to(&self, word: &'static str) {
        *self.trigger.lock().unwrap() = Some(word);
    }
}

fn relay(client: TcpStream, server: TcpStream, trigger: Trigger) -> io::Result<()> {
    let doomed = Arc::new(AtomicBool::new(false));
    let doom = doomed.clone();
    pump(client.try_clone()?, server.try_clone()?, move |request| {
        let request = String::from_utf8_lossy(request);
        let hit = trigger.lock().unwrap().take_if(|word| request.contains(*word));
        doom.fetch_or(hit.is_some(), Ordering::SeqCst);
        true
    });
    pump(server, client, move |_| !doomed.load(Ordering::SeqCst));
    Ok(())
}

fn pump(mut from: TcpStream, mut to: TcpStream, pass: impl Fn(&[u8]) -> bool + Send + 'static) {
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if !pass(&buffer[..length]) || to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Both)
    });
}
