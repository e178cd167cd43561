//! Sockets, databases, ACL users and TLS.

use crate::rig::{self, Cluster, SIXTEEN, Sentinel};
use rankctl::{Client, Error, Query, Shards, Write};
use std::process::Command;
use tempfile::TempDir;
use testkit::{Port, Server};

/// The rules that docs/client.md gives, word for word.
fn documented_user(name: &str) -> String {
    let page = std::fs::read_to_string(testkit::repo_root().join("docs/client.md")).unwrap();
    let line = page.lines().find(|line| line.starts_with(&format!("ACL SETUSER {name} ")));
    line.unwrap().to_owned()
}

fn exercise(url: &str) {
    let board = rig::create(url, SIXTEEN, "PERIOD YEAR");
    rig::add_members(&board, 200);
    read(url);
}

fn read(url: &str) {
    let board = Client::connect(url).unwrap().open("lb", SIXTEEN).unwrap();
    let query = Query::new().view("year");
    let page = board.page(100, 3, &query).unwrap();
    assert_eq!(page[0].rank, 101);
    assert_eq!(board.near(&page[1].member, 1, 1, &query).unwrap(), Some(page));
}

#[test]
fn a_unix_socket_and_a_database_number() {
    let dir = TempDir::new().unwrap();
    let socket = dir.path().join("s").display().to_string();
    let server = Server::builder().config(format!("unixsocket {socket}")).start();
    exercise(&format!("unix://{socket}?db=3"));
    read(&format!("{}/3", server.url()));
    assert_eq!(server.client().ok("DBSIZE"), 0);
}

#[test]
fn the_first_host_that_answers_is_used() {
    let (server, closed) = (Server::start(), Port::reserve());
    exercise(&format!("redis://127.0.0.1:{},127.0.0.1:{}", closed.number(), server.port()));
}

#[test]
fn acl_users_get_by_with_the_documented_rights() {
    let cluster = Cluster::start();
    cluster.on_all(&documented_user("reader"));
    cluster.on_all(&documented_user("writer"));
    let url = |login: &str| format!("redis://{login}@127.0.0.1:{}", cluster.nodes[0].port());
    exercise(&url("writer:secret"));
    read(&url("reader:secret"));

    let reader = Client::connect(&url("reader:secret")).unwrap();
    let write = reader.open("lb", SIXTEEN).unwrap().write(&Write::incr("ann", [1]));
    for denied in [write.map(drop), reader.open("other", Shards::None).map(drop)] {
        assert!(matches!(&denied, Err(Error::Server(why)) if why.starts_with("NOPERM")), "{denied:?}");
    }
    assert!(matches!(Client::connect(&url("reader:wrong")), Err(Error::Login(_))));

    // Redirects alone lead to every node.
    cluster.on_all("ACL SETUSER reader -cluster|slots");
    read(&url("reader:secret"));
    let partial = Client::connect(&url("reader:secret")).unwrap().primaries().unwrap_err().to_string();
    assert!(partial.contains("CLUSTER SLOTS"), "{partial}");
    cluster.on_all("CONFIG SET requirepass secret");
    assert!(matches!(Client::connect(&cluster.url()), Err(Error::Login(_))));
    read(&url(":secret"));
}

/// An authority, and one certificate from it for both servers and clients.
struct Certificates(TempDir);

impl Certificates {
    fn new() -> Self {
        Self::naming("IP:127.0.0.1")
    }

    fn naming(name: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        for own in [
            "-subj /CN=authority -keyout ca.key -out ca.pem",
            &format!(
                "-subj /CN=node -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName={name}"
            ),
        ] {
            let words = common.split(' ').chain(own.split_whitespace());
            let output = Command::new("openssl").args(words).current_dir(&dir).output().expect("openssl");
            assert!(output.status.success(), "{output:?}");
        }
        Self(dir)
    }

    fn config(&self, port: &Port) -> String {
        let (dir, port) = (self.0.path().display(), port.number());
        format!(
            "tls-port {port}\ntls-replication yes\ntls-ca-cert-file {dir}/ca.pem\n\
             tls-cert-file {dir}/cert.pem\ntls-key-file {dir}/key.pem\n"
        )
    }

    fn trust(&self) -> String {
        format!("cacert={}/ca.pem", self.0.path().display())
    }

    fn options(&self) -> String {
        let dir = self.0.path().display();
        format!("{}&cert={dir}/cert.pem&key={dir}/key.pem", self.trust())
    }
}

#[test]
fn a_cluster_over_mutual_tls() {
    let (certificates, ports) = (Certificates::new(), [(); 3].map(|()| Port::reserve()));
    let setup = |port| Server::builder().config(certificates.config(port) + "tls-cluster yes");
    let _cluster = Cluster::of(ports.iter().map(setup).collect());
    let url = |host: &str, options: &str| format!("rediss://{host}:{}?{options}", ports[0].number());
    exercise(&url("127.0.0.1", &certificates.options()));

    assert!(Client::connect(&url("127.0.0.1", &certificates.trust())).is_err());
    for wrong in [url("127.0.0.1", &Certificates::new().options()), url("localhost", &certificates.options())] {
        let error = Client::connect(&wrong).unwrap_err();
        assert!(matches!(&error, Error::Login(why) if why.contains("certificate")), "{error}");
    }
}

#[test]
fn nodes_known_by_address_may_prove_their_announced_name_or_that_of_the_url() {
    for (names, announced, is_trusted) in
        [("localhost", "", true), ("node.test", "node.test", true), ("node.test", "", false)]
    {
        let (certificates, ports) = (Certificates::naming("DNS:localhost"), [(); 3].map(|()| Port::reserve()));
        let others = Certificates::naming(&format!("DNS:{names}"));
        let authorities = [&certificates, &others].map(|own| std::fs::read(own.0.path().join("ca.pem")).unwrap());
        for own in [&certificates, &others] {
            std::fs::write(own.0.path().join("ca.pem"), authorities.concat()).unwrap();
        }
        let more = format!("tls-cluster yes\ncluster-announce-hostname \"{announced}\"");
        let setup = |(own, port): (&Certificates, _)| Server::builder().config(own.config(port) + &more);
        let _cluster = Cluster::of([&certificates, &others, &others].into_iter().zip(&ports).map(setup).collect());
        let client = Client::connect(&format!("rediss://localhost:{}?{}", ports[0].number(), certificates.options()));
        match client.unwrap().create("lb", SIXTEEN, &rankctl::Definition::new()) {
            Ok(_) => assert!(is_trusted),
            Err(error) => {
                assert!(!is_trusted && matches!(&error, Error::Login(why) if why.contains("certificate")), "{error}")
            }
        }
    }
}

#[test]
fn a_lone_server_is_its_own_primary_to_a_user_who_may_not_ask_for_slots() {
    let server = Server::start();
    server.client().ok("ACL SETUSER watcher on >secret +info");
    let address = format!("127.0.0.1:{}", server.port());
    assert_eq!(Client::connect(&format!("redis://watcher:secret@{address}")).unwrap().primaries(), Ok(vec![address]));
}

#[test]
fn sentinel_over_tls_with_passwords_of_its_own() {
    let (certificates, port, sentinel_port) = (Certificates::new(), Port::reserve(), Port::reserve());
    let primary = Server::builder().config(certificates.config(&port)).start();
    primary.client().ok(documented_user("writer"));
    let _sentinel = Sentinel::start(port.number(), 1, &(certificates.config(&sentinel_port) + "requirepass watch"));
    let url = |service: &str, password: &str| {
        let (port, options) = (sentinel_port.number(), certificates.options());
        format!("rediss+sentinel://writer:secret@127.0.0.1:{port}/{service}?{options}&sentinel_password={password}")
    };
    exercise(&url("main", "watch"));
    assert!(matches!(Client::connect(&url("main", "wrong")), Err(Error::Login(_))));
    let unknown = Client::connect(&url("other", "watch")).unwrap_err().to_string();
    assert!(unknown.contains("no service 'other'"), "{unknown}");
}
