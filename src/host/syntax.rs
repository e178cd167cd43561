//! Turns a command's one-line syntax into the argument tree of `COMMAND DOCS`.
//!
//! Words in capitals are keywords and the others arguments, `name#` being an integer. `[ ]` is
//! optional, `( )` groups, `|` separates choices, and `...` repeats what it follows.

use std::ffi::{CString, c_char, c_int};
use std::iter::Peekable;
use std::ptr::{null, null_mut};

use redis_module::raw::{self, RedisModuleCommandArg, RedisModuleCommandArgType};

const KEYWORD: RedisModuleCommandArgType = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN;
const KEY: RedisModuleCommandArgType = raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY;

struct Argument {
    name: String,
    kind: RedisModuleCommandArgType,
    token: Option<String>,
    flags: u32,
    children: Vec<Argument>,
}

impl Argument {
    fn new(name: &str, kind: RedisModuleCommandArgType, children: Vec<Self>) -> Self {
        Self { name: name.to_lowercase(), kind, token: None, flags: 0, children }
    }

    fn word(word: &str) -> Self {
        if word.starts_with(|first: char| first.is_ascii_uppercase()) {
            return Self { token: Some(word.to_owned()), ..Self::new(word, KEYWORD, Vec::new()) };
        }
        let kind = match word {
            "key" => KEY,
            _ if word.ends_with('#') => raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER,
            _ => raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING,
        };
        Self::new(word.trim_end_matches('#'), kind, Vec::new())
    }

    /// One argument for a sequence. A leading keyword becomes its token.
    fn block(mut items: Vec<Self>) -> Self {
        let has_token = items.len() > 1 && items[0].kind == KEYWORD && items[0].flags == 0;
        let token = has_token.then(|| items.remove(0)).and_then(|keyword| keyword.token);
        let mut block = if items.len() == 1
            && (token.is_none()
                || (items[0].token.is_none() && items[0].flags & raw::REDISMODULE_CMD_ARG_OPTIONAL == 0))
        {
            items.remove(0)
        } else {
            let name = format!("{}-block", token.as_deref().unwrap_or(&items[0].name));
            Self::new(&name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK, items)
        };
        block.token = token.or(block.token);
        block
    }
}

fn sequence<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Vec<Argument> {
    let mut items: Vec<Argument> = Vec::new();
    while let Some(word) = words.next_if(|word| !matches!(*word, "]" | ")" | "|")) {
        match (word, items.last_mut()) {
            ("...", Some(last)) if last.token.is_some() => {
                last.flags |= raw::REDISMODULE_CMD_ARG_MULTIPLE | raw::REDISMODULE_CMD_ARG_MULTIPLE_TOKEN
            }
            ("...", Some(last)) => last.flags |= raw::REDISMODULE_CMD_ARG_MULTIPLE,
            ("[" | "(", _) => {
                let mut group = choices(words);
                group.flags |= if word == "[" { raw::REDISMODULE_CMD_ARG_OPTIONAL } else { 0 };
                items.push(group);
            }
            _ => items.push(Argument::word(word)),
        }
    }
    items
}

/// Reads up to and including the closing bracket.
fn choices<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>) -> Argument {
    let mut choices = vec![Argument::block(sequence(words))];
    while words.next() == Some("|") {
        choices.push(Argument::block(sequence(words)));
    }
    if choices.len() == 1 {
        return choices.remove(0);
    }
    let name = format!("{}-choice", choices[0].name);
    Argument::new(&name, raw::RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF, choices)
}

/// C's view of a tree. The server copies it, so it lives only while a command is registered.
#[derive(Default)]
pub(super) struct Tree {
    strings: Vec<CString>,
    lists: Vec<Vec<RedisModuleCommandArg>>,
}

impl Tree {
    pub(super) fn string(&mut self, text: &str) -> *const c_char {
        self.strings.push(super::ffi::c_string(text));
        self.strings[self.strings.len() - 1].as_ptr()
    }

    pub(super) fn parse(&mut self, syntax: &[&str]) -> *mut RedisModuleCommandArg {
        let spaced = ["[", "]", "(", ")", "..."]
            .iter()
            .fold(syntax.join(" "), |text, mark| text.replace(mark, &format!(" {mark} ")));
        self.list(&sequence(&mut spaced.split_whitespace().peekable()))
    }

    fn list(&mut self, arguments: &[Argument]) -> *mut RedisModuleCommandArg {
        if arguments.is_empty() {
            return null_mut();
        }
        // SAFETY: all zeros is an argument with nothing set, which also ends a list.
        let blank: RedisModuleCommandArg = unsafe { std::mem::zeroed() };
        let convert = |argument: &Argument| RedisModuleCommandArg {
            name: self.string(&argument.name),
            type_: argument.kind,
            key_spec_index: if argument.kind == KEY { 0 } else { -1 },
            token: argument.token.as_ref().map_or(null(), |token| self.string(token)),
            flags: argument.flags as c_int,
            subargs: self.list(&argument.children),
            ..blank
        };
        let mut list: Vec<_> = arguments.iter().map(convert).chain([blank]).collect();
        let start = list.as_mut_ptr();
        self.lists.push(list);
        start
    }
}
