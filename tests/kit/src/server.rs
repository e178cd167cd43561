//! A server process in a temporary folder, on a private loopback port.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;

use tempfile::TempDir;

use crate::{Client, Port, module_path, server_program, wait_for, wait_until};

/// Later lines override these. The log level stays: start-up is read from the log.
const BASE_CONFIG: &str = "\
bind 127.0.0.1
save \"\"
enable-debug-command yes
enable-module-command yes
repl-diskless-sync-delay 0
";

/// Which project a server comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Redis,
    Valkey,
}

/// How to start a [`Server`].
#[derive(Clone, Debug)]
pub struct Builder {
    program: PathBuf,
    wrapper: Vec<String>,
    module: bool,
    debug_commands: bool,
    config: Vec<String>,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Builder {
    /// Adds a line to the configuration file, such as `appendonly yes`.
    pub fn config(mut self, line: impl Into<String>) -> Self {
        self.config.push(line.into());
        self
    }

    /// Runs the server under a program such as `["valgrind", "-q"]`, whose output joins the log.
    pub fn wrapper(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.wrapper = words.into_iter().map(Into::into).collect();
        self
    }

    /// Runs this server program rather than the one under test.
    pub fn program(mut self, program: impl Into<PathBuf>) -> Self {
        self.program = program.into();
        self
    }

    /// Leaves the module out.
    pub fn without_module(mut self) -> Self {
        self.module = false;
        self
    }

    /// Leaves `rank.debug-commands` at its default.
    pub fn without_debug_commands(mut self) -> Self {
        self.debug_commands = false;
        self
    }

    /// Puts a file, such as `dump.rdb`, into the data folder before the first start.
    pub fn file(mut self, name: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.push((name.into(), bytes.into()));
        self
    }

    /// Starts the server, and waits until it has loaded its data.
    #[track_caller]
    pub fn start(self) -> Server {
        match self.try_start() {
            Ok(server) => server,
            Err(log) => panic!("the server did not start:\n{log}"),
        }
    }

    /// As [`Builder::start`], but a server that exits instead gives its log.
    pub fn try_start(mut self) -> Result<Server, String> {
        let dir = TempDir::with_prefix("rankboard-").expect("a temporary folder");
        for (name, bytes) in self.files.drain(..) {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().expect("a file name")).expect("making a folder");
            fs::write(path, bytes).expect("writing a data file");
        }
        let mut server = Server { setup: self, port: Port::reserve(), child: None, dir };
        server.try_restart()?;
        Ok(server)
    }

    fn config_file(&self, port: u16) -> String {
        let mut text = format!("port {port}\n{BASE_CONFIG}");
        if self.module {
            text += &format!("loadmodule {:?}\n", module_path());
            if self.debug_commands {
                text += "rank.debug-commands yes\n";
            }
        }
        text + &self.config.join("\n") + "\n"
    }
}

/// A running server. Dropping it kills the process and deletes its data.
#[derive(Debug)]
pub struct Server {
    setup: Builder,
    port: Port,
    child: Option<Child>,
    dir: TempDir,
}

impl Server {
    /// The usual server: the module loaded, `DEBUG` and `RANK.DEBUG` on, no persistence.
    #[track_caller]
    pub fn start() -> Server {
        Server::builder().start()
    }

    /// The usual server, to be adjusted.
    pub fn builder() -> Builder {
        Builder {
            program: server_program(),
            wrapper: Vec::new(),
            module: true,
            debug_commands: true,
            config: Vec::new(),
            files: Vec::new(),
        }
    }

    /// A new RESP3 connection, in which maps are JSON objects.
    #[track_caller]
    pub fn client(&self) -> Client {
        let mut client = self.client_resp2();
        client.ok("HELLO 3");
        client
    }

    /// A new RESP2 connection, on which nothing has been sent.
    #[track_caller]
    pub fn client_resp2(&self) -> Client {
        Client::connect(self.port()).expect("connecting to the server")
    }

    /// The port, which a restart keeps.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// The `redis://` address.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port())
    }

    /// The data folder.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// The process's id.
    #[track_caller]
    pub fn pid(&self) -> u32 {
        self.child.as_ref().expect("a running server").id()
    }

    /// All that the server has printed, over all its runs.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log_path()).unwrap_or_default()).into_owned()
    }

    /// Redis or Valkey.
    pub fn kind(&self) -> Kind {
        match self.client().info("server", "valkey_version") {
            Some(_) => Kind::Valkey,
            None => Kind::Redis,
        }
    }

    /// The major and minor version, in its own project's numbering.
    pub fn version(&self) -> (u32, u32) {
        let mut client = self.client();
        let text = ["valkey_version", "redis_version"]
            .iter()
            .find_map(|field| client.info("server", field))
            .expect("a version");
        let mut parts = text.split('.').map(|part| part.parse().expect("a version number"));
        (parts.next().expect("a major version"), parts.next().expect("a minor version"))
    }

    /// The digest of the whole data set.
    pub fn digest(&self) -> String {
        self.client().digest()
    }

    /// Whether the process is still there.
    pub fn is_running(&mut self) -> bool {
        self.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)))
    }

    /// `kill -9`, if it runs. The data folder and the port stay.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            // These fail only if it is gone already.
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    /// Sends a plain `SHUTDOWN`, and waits for the exit.
    #[track_caller]
    pub fn shutdown(&mut self) -> ExitStatus {
        if let Ok(refusal) = self.client_resp2().try_call(&["SHUTDOWN"]) {
            panic!("SHUTDOWN: {refusal}");
        }
        let child = self.child.as_mut().expect("a running server");
        let status = wait_for("the server to exit", || child.try_wait().expect("its status"));
        self.child = None;
        status
    }

    /// Changes the setup for later restarts.
    pub fn reconfigure(&mut self, change: impl FnOnce(Builder) -> Builder) {
        self.setup = change(self.setup.clone());
    }

    /// Kills the server if it runs, and starts it on the same data and port.
    #[track_caller]
    pub fn restart(&mut self) {
        if let Err(log) = self.try_restart() {
            panic!("the server did not restart:\n{log}");
        }
    }

    /// As [`Server::restart`], but a server that exits instead gives that run's log.
    pub fn try_restart(&mut self) -> Result<(), String> {
        // A probe of the port can live on for a moment in a child that another thread is spawning.
        for _ in 0..3 {
            match self.launch() {
                Err(log) if log.contains("Address already in use") => {}
                outcome => return outcome,
            }
        }
        self.launch()
    }

    /// Starts a usual server as a replica of this one, and waits until it has caught up.
    #[track_caller]
    pub fn replica(&self) -> Server {
        self.replica_with(Server::builder())
    }

    /// As [`Server::replica`], with a setup of its own.
    #[track_caller]
    pub fn replica_with(&self, setup: Builder) -> Server {
        let replica = setup.config(format!("replicaof 127.0.0.1 {}", self.port())).start();
        replica.wait_synced(self);
        replica
    }

    /// Waits until this replica has applied all that `primary` had done before the call.
    #[track_caller]
    pub fn wait_synced(&self, primary: &Server) {
        let (mut ours, mut theirs) = (self.client(), primary.client());
        wait_until("the replica's link", || {
            ours.info("replication", "master_link_status").as_deref() == Some("up")
                && ours.info("replication", "master_replid") == theirs.info("replication", "master_replid")
        });
        let target = theirs.info_number("replication", "master_repl_offset");
        wait_until("the replica to catch up", || ours.info_number("replication", "slave_repl_offset") >= target);
    }

    fn log_path(&self) -> PathBuf {
        self.dir().join("server.log")
    }

    fn launch(&mut self) -> Result<(), String> {
        self.kill();
        let earlier = self.log().len();
        self.child = Some(self.spawn());
        // The log, not a connection, says when it is ready: the port may be TLS or need a password.
        wait_for("the server to start", || {
            let running = self.is_running();
            let log = self.log().split_off(earlier);
            match running {
                true => log.contains("Ready to accept connections").then_some(Ok(())),
                false => Some(Err(log)),
            }
        })
    }

    fn spawn(&self) -> Child {
        let config = self.dir().join("server.conf");
        fs::write(&config, self.setup.config_file(self.port())).expect("writing the configuration");
        let log = File::options().create(true).append(true).open(self.log_path()).expect("a log");
        let wrapper = self.setup.wrapper.iter().map(Path::new);
        let mut words = wrapper.chain([self.setup.program.as_path(), &config]);
        let program = words.next().expect("a program");
        Command::new(program)
            .args(words)
            .arg("--dir")
            .arg(self.dir())
            .stdin(Stdio::null())
            .stderr(log.try_clone().expect("a log"))
            .stdout(log)
            .spawn()
            .unwrap_or_else(|error| {
                panic!("cannot run {} ({error}): install it, or set RANKBOARD_SERVER", program.display())
            })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.log();
            // A crash report is long, and its cause is at the top.
            let lines: Vec<_> = log.lines().collect();
            let crash = lines.iter().position(|line| line.contains("BUG REPORT START"));
            let from = crash.unwrap_or(lines.len()).saturating_sub(15);
            let shown = &lines[from..lines.len().min(from + 60)];
            eprintln!("log of the server on port {}:\n{}", self.port(), shown.join("\n"));
        }
        self.kill();
    }
}
