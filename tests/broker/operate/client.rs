//! An HTTP client that sends exactly what a test says, over any stream.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};

pub fn connect(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(harness::PATIENCE)).unwrap();
    stream
}

pub fn basic(user: &str, password: &str) -> String {
    format!("Authorization: Basic {}\r\n", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// `line` is a method and a path. Each of `headers` ends in CRLF.
pub fn send(stream: &mut impl Write, line: &str, headers: &str) -> io::Result<()> {
    stream.write_all(format!("{line} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n").as_bytes())
}

/// Reads a response's status line and headers, in lower case, and none of its body.
pub fn read_head(stream: &mut impl Read) -> io::Result<String> {
    let (mut head, mut byte) = (String::new(), [0]);
    while !head.ends_with("\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.push(byte[0].to_ascii_lowercase().into());
    }
    Ok(head)
}

/// `None` if the connection fails first.
pub fn status(mut stream: impl Read + Write, line: &str, headers: &str) -> Option<u16> {
    send(&mut stream, line, headers).ok()?;
    read_head(&mut stream).ok()?.split(' ').nth(1)?.parse().ok()
}

/// Reads until the server hangs up, and says whether it did.
pub fn is_closed_by_server(mut stream: TcpStream) -> bool {
    io::copy(&mut stream, &mut io::sink())
        .err()
        .is_none_or(|error| error.kind() == io::ErrorKind::ConnectionReset)
}
