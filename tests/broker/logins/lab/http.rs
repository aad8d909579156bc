//! Small servers on loopback that last as long as the test process.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use openssl::ssl::SslAcceptor;

/// Hands each connection to `handle`, one after another, and returns the address.
pub fn serve(mut handle: impl FnMut(TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || listener.incoming().flatten().for_each(&mut handle));
    address
}

/// Answers each request, given as one text, with a status and a body. Returns the base URL.
pub fn serve_http(
    tls: Option<SslAcceptor>,
    respond: impl Fn(&str) -> (u16, String) + Send + 'static,
) -> String {
    let scheme = if tls.is_some() { "https" } else { "http" };
    let address = serve(move |socket| {
        // A client that gives up is the test's concern, not the server's.
        let _ = match &tls {
            Some(acceptor) => acceptor.accept(socket).ok().and_then(|stream| exchange(stream, &respond)),
            None => exchange(socket, &respond),
        };
    });
    format!("{scheme}://{address}")
}

fn exchange(stream: impl Read + Write, respond: &impl Fn(&str) -> (u16, String)) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let mut request = String::new();
    while stream.read_line(&mut request).ok()? > "\r\n".len() {}
    let length =
        request.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).ok()?;
    let (status, body) = respond(&request);
    let reply =
        format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len());
    stream.get_mut().write_all(reply.as_bytes()).ok()
}
