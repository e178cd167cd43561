#![no_main]

// With RECORD_CORPUS set, each script's records go there, as valid inputs for the `record` target.
libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    if let (Some(record), Some(folder)) = (rankboard::fuzz::commands(script), std::env::var_os("RECORD_CORPUS")) {
        for bytes in [rankboard::fuzz::saved(&record), record] {
            std::fs::write(std::path::Path::new(&folder).join(bytes.len().to_string()), bytes).unwrap();
        }
    }
});
