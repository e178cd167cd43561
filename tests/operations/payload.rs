//! The server's framing of `DUMP` payloads and of the AOF, taken apart and put together again.

use crc::{CRC_64_REDIS, Crc};

const MODULE_TYPE: u8 = 7;
const LENGTH_32: u8 = 0x80;
const LENGTH_64: u8 = 0x81;
pub const END: u8 = 0;
const UNSIGNED: u8 = 2;
pub const STRING: u8 = 5;

/// A module value, dumped with `rdbcompression no`.
#[derive(Clone, Debug)]
pub struct Payload {
    /// The type's name, and in the low 10 bits the encoding version.
    pub module_id: u64,
    pub items: Vec<Item>,
    rdb_version: [u8; 2],
}

#[derive(Clone, Debug)]
pub enum Item {
    Number(u64),
    Bytes(Vec<u8>),
}

impl Payload {
    pub fn parse(bytes: &[u8]) -> Payload {
        let mut input = bytes;
        assert_eq!(take(&mut input, 1), [MODULE_TYPE]);
        let module_id = read_length(&mut input);
        let mut items = Vec::new();
        loop {
            items.push(match take(&mut input, 1)[0] {
                END => break,
                UNSIGNED => Item::Number(read_length(&mut input)),
                STRING => {
                    let length = read_length(&mut input) as usize;
                    Item::Bytes(take(&mut input, length).to_vec())
                }
                other => panic!("unexpected opcode {other}"),
            });
        }
        Payload { module_id, items, rdb_version: [input[0], input[1]] }
    }

    /// The payload, with a correct checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.seal(self.body())
    }

    /// The payload without its trailer.
    pub fn body(&self) -> Vec<u8> {
        let mut body = vec![MODULE_TYPE];
        write_length(&mut body, self.module_id);
        for item in &self.items {
            match item {
                Item::Number(number) => {
                    body.push(UNSIGNED);
                    write_length(&mut body, *number);
                }
                Item::Bytes(bytes) => {
                    body.push(STRING);
                    write_length(&mut body, bytes.len() as u64);
                    body.extend(bytes);
                }
            }
        }
        body.push(END);
        body
    }

    /// Ends any body with this payload's RDB version and a correct checksum.
    pub fn seal(&self, mut body: Vec<u8>) -> Vec<u8> {
        body.extend(self.rdb_version);
        append_checksum(body)
    }
}

/// Ends a payload or an RDB file with its checksum.
pub fn append_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    static CRC: Crc<u64> = Crc::<u64>::new(&CRC_64_REDIS);
    bytes.extend(CRC.checksum(&bytes).to_le_bytes());
    bytes
}

fn take<'a>(input: &mut &'a [u8], count: usize) -> &'a [u8] {
    input.split_off(..count).expect("more bytes")
}

fn read_length(input: &mut &[u8]) -> u64 {
    let (high, more) = match take(input, 1)[0] {
        first @ 0..0x40 => (first, 0),
        first @ 0x40..0x80 => (first & 0x3f, 1),
        LENGTH_32 => (0, 4),
        LENGTH_64 => (0, 8),
        other => panic!("a compressed string: {other:#x}"),
    };
    let rest = take(input, more).iter();
    rest.fold(high.into(), |sum, &byte| sum << 8 | u64::from(byte))
}

/// Short where it can be: a cut inside a long one makes the server, not the module, allocate much.
fn write_length(output: &mut Vec<u8>, length: u64) {
    if length < 0x4000 {
        output.extend((0x4000 | length as u16).to_be_bytes());
    } else {
        output.push(LENGTH_64);
        output.extend(length.to_be_bytes());
    }
}

/// A command's name and arguments.
pub type Command = Vec<Vec<u8>>;

pub fn parse_aof(mut input: &[u8]) -> Vec<Command> {
    fn header(input: &mut &[u8]) -> usize {
        let end = input.iter().position(|&byte| byte == b'\n');
        let line = take(input, end.expect("a line") + 1);
        let digits = str::from_utf8(&line[1..]).expect("digits");
        digits.trim().parse().expect("a length")
    }
    let mut commands = Vec::new();
    while !input.is_empty() {
        let arguments = (0..header(&mut input)).map(|_| {
            let length = header(&mut input);
            take(&mut input, length + 2)[..length].to_vec()
        });
        commands.push(arguments.collect());
    }
    commands
}

pub fn write_aof(commands: &[Command]) -> Vec<u8> {
    let mut output = Vec::new();
    for command in commands {
        output.extend(format!("*{}\r\n", command.len()).bytes());
        for argument in command {
            output.extend(format!("${}\r\n", argument.len()).bytes());
            output.extend(argument);
            output.extend(b"\r\n");
        }
    }
    output
}

/// The records of the `RANK.APPLY key record` commands.
pub fn records(commands: &mut [Command]) -> impl Iterator<Item = &mut Vec<u8>> {
    let ours = commands.iter_mut().filter(|command| command[0].eq_ignore_ascii_case(b"RANK.APPLY"));
    ours.map(|command| &mut command[2])
}
