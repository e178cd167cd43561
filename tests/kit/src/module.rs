//! Finding the module under test. `cargo test` does not build it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::repo_root;

/// The absolute path of the module under test.
pub fn module_path() -> PathBuf {
    let (given, root) = (env::var_os("RANKBOARD_MODULE"), repo_root());
    let target = root.join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
    let built = target.join(format!("release/librankboard{}", env::consts::DLL_SUFFIX));
    let path = given.as_ref().map_or(built, PathBuf::from);
    let checked = path
        .canonicalize()
        .map_err(|error| error.to_string())
        .and_then(|found| if given.is_some() { Ok(found) } else { check_fresh(&path, &root).map(|()| found) });
    checked.unwrap_or_else(|cause| {
        panic!("cannot test {} ({cause}): run `make build`, or set RANKBOARD_MODULE", path.display())
    })
}

/// By the list of sources that cargo writes beside the library, so that a build always cures it.
fn check_fresh(library: &Path, root: &Path) -> Result<(), String> {
    let list = fs::read_to_string(library.with_extension("d")).map_err(|_| "its list of sources is missing")?;
    let list = list.replace("\\ ", "\0");
    let sources: Vec<_> = list.split_whitespace().skip(1).map(|name| root.join(name.replace('\0', " "))).collect();
    if !sources.contains(&root.join("src/lib.rs")) {
        return Err("it was built from another checkout".into());
    }
    let changed = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    match sources.iter().find(|source| changed(source).is_none_or(|time| Some(time) > changed(library))) {
        Some(source) => Err(format!("{} has changed since it was built", source.display())),
        None => Ok(()),
    }
}

#[test]
fn a_library_is_stale_once_a_source_changes_or_goes() {
    let folder = tempfile::TempDir::with_prefix("a space").unwrap();
    let root = folder.path();
    let (library, source) = (root.join("lib.so"), root.join("src/lib.rs"));
    let write = |path: &Path, second| {
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(second);
        fs::File::create(path).unwrap().set_modified(time).unwrap();
    };
    fs::create_dir(root.join("src")).unwrap();
    fs::write(root.join("lib.d"), format!("lib.so: {}\n", source.to_str().unwrap().replace(' ', "\\ "))).unwrap();
    write(&source, 1);
    write(&library, 2);
    assert_eq!(check_fresh(&library, root), Ok(()));
    assert!(check_fresh(&library, &root.join("other")).unwrap_err().contains("another checkout"));
    write(&source, 3);
    assert!(check_fresh(&library, root).unwrap_err().contains("lib.rs has changed"));
    fs::remove_file(&source).unwrap();
    assert!(check_fresh(&library, root).is_err());
}
