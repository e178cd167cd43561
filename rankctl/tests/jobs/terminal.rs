//! What reaches a terminal, which util-linux's `script` provides.
#![cfg(target_os = "linux")]

use std::process::{Command, Stdio};

use crate::support::{RANKCTL, World, assert_has, text};

fn on_terminal(world: &World, line: &str) -> String {
    let mut script = Command::new("script");
    script.args(["-qec", &format!("\"$RANKCTL\" {line}"), "/dev/null"]).current_dir(world.folder.path());
    script.env("RANKCTL", RANKCTL).env("RANKCTL_URL", world.server.url()).env("TERM", "xterm").env_remove("RANKCTL_DB");
    let output = script.stdin(Stdio::null()).output().expect("script, from util-linux");
    assert!(output.status.success(), "{line}: {output:?}");
    text(&output.stdout)
}

#[test]
fn progress_shows_on_a_terminal_only() {
    let world = World::new();
    let rows: String = (0..1000).map(|n| format!("m{n},{n}\n")).collect();
    world.file("in", format!("member,score\n{rows}"));
    assert_has(&on_terminal(&world, "import lb in"), "/1,000 rows");
    assert_eq!(text(&world.run("import lb in").stderr), "");
}

#[test]
fn members_cannot_control_the_terminal() {
    let mut world = World::new();
    let member = "evil\x1b]0;title\x07\u{9b}\u{202e}";
    world.redis.call(&["RANK.SET", "lb", member, "1", "META", member]);
    world.redis.ok_all(["RANK.SET lb ann 2", "RANK.SNAPSHOT lb s", "RANK.SET lb ann 0"]);
    world.ok("archive lb");
    for job in [
        "export lb",
        "history lb --view s",
        "diff lb lb --other-view s",
        "sync lb --dry-run --query \"SELECT 'ann', 1\"",
    ] {
        for format in ["table", "csv", "json"] {
            let shown = on_terminal(&world, &format!("{job} --format {format}"));
            assert!(!shown.contains("\x1b]") && !shown.contains(['\x07', '\u{9b}', '\u{202e}']), "{job}: {shown:?}");
            assert!(format == "csv" || shown.contains("evil"), "{job}: {shown:?}");
        }
    }
}
