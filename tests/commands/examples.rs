//! The scripts in `examples/`.

use std::process::Command;

use testkit::repo_root;

use crate::support::Db;

/// Runs a script twice, since a reader will, and gives the server as it leaves it.
fn run(script: &str) -> Db {
    let mut db = Db::new();
    // The scripts take their times from the system.
    db.clock(&jiff::Timestamp::now().to_string());
    for _ in 0..2 {
        let output = Command::new(repo_root().join("examples").join(script))
            .env("PORT", db.server.port().to_string())
            .output()
            .expect("running the script");
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
    db
}

#[test]
fn game() {
    let mut db = run("game.sh");
    db.is("RANK.TOP example:game SINCE season-1", "1 pia 25 4");
    db.is("RANK.TOP example:game 2 VIEW day", "1 rui 320; 2 sol 150");
}

#[test]
fn shop() {
    let mut db = run("shop.sh");
    // On a loaded machine the voucher's removal may still be pending.
    db.clock(&(jiff::Timestamp::now() + std::time::Duration::from_secs(3600)).to_string());
    db.is("RANK.TOP example:shop", "1 mug [100 8.50]; 2 rug [60 129.00]; 3 lamp [60 49.90]");
    db.part_is("RANK.GET example:shop lamp WITHMETA", "3", "Brass desk lamp");
    db.part_is("RANK.TOP example:shop:trending", "0/1", "lamp");
}

#[test]
fn riders() {
    let mut db = run("riders.sh");
    db.is("RANK.GET example:riders ben IN city porto", "1 ben [143.30 53 104.6 1]");
    db.is("RANK.GET example:riders cem IN district porto/bonfim", "2 cem [126.50 35 143.0 1]");
    let rates =
        "1 ada [101.500 40 39 0 0.975 0.000]; 2 ben [101.000 200 170 4 0.850 0.020]; 3 eli [0.300 3 3 0 nil nil]";
    db.is("RANK.TOP example:riders:rates", rates);
    db.is("RANK.TOP example:riders:canary 1", "1 ben [121.000 200 170 4 0.850 0.020]");
}
