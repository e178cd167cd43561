//! A Sentinel process that watches the service `main`.

use std::fs;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;
use testkit::{Client, Port, server_program, wait_for};

pub struct Sentinel {
    child: Child,
    port: Port,
    _dir: TempDir,
}

impl Sentinel {
    pub fn start(primary_port: u16, quorum: usize, config: &str) -> Self {
        let (dir, port) = (TempDir::new().unwrap(), Port::reserve());
        let (path, number) = (dir.path().join("sentinel.conf"), port.number());
        let watch = format!("sentinel monitor main 127.0.0.1 {primary_port} {quorum}");
        fs::write(&path, format!("bind 127.0.0.1\nport {number}\n{watch}\n{config}\n")).unwrap();
        let mut command = Command::new(server_program());
        command.arg(path).arg("--sentinel").current_dir(&dir).stdout(Stdio::null());
        let sentinel = Self { child: command.spawn().unwrap(), port, _dir: dir };
        sentinel.client();
        sentinel
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port.number())
    }

    pub fn client(&self) -> Client {
        wait_for("a Sentinel", || Client::connect(self.port.number()).ok())
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
