//! One connection through the proxy: a thread that passes requests on, one that reads replies, and one that
//! delivers them when they are due.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use socket2::SockRef;

use super::{Dropped, Fault, Seen, Shared};

/// The part of a reply that faults leave alone, so that it is still taken for the answer.
const CORRELATION_BYTES: usize = 4;
/// Where the throttle time ends in most replies. A client would wait out a flipped one, and be right to.
const THROTTLE_END: usize = 5;

/// An API and its version.
type Asked = (i16, i16);

struct Reply {
    message: Bytes,
    fault: Option<Fault>,
    due: Instant,
}

/// A broker that is down shows as a connection that closes at once.
pub(super) fn start(shared: &Arc<Shared>, upstream: usize, client: TcpStream) {
    let connection = {
        let mut traffic = shared.traffic.lock().unwrap();
        let connection = traffic.connections;
        traffic.connections += 1;
        traffic.open.insert(connection, client.try_clone().expect("a free file descriptor"));
        connection
    };
    let shared = Arc::clone(shared);
    thread::spawn(move || {
        if let Ok(broker) = TcpStream::connect(&shared.routes[upstream].0) {
            relay(&shared, upstream, connection, &client, &broker);
        }
        shared.traffic.lock().unwrap().open.remove(&connection);
    });
}

fn relay(shared: &Shared, upstream: usize, connection: usize, client: &TcpStream, broker: &TcpStream) {
    let _ = (client.set_nodelay(true), broker.set_nodelay(true));
    let (ask, asked) = mpsc::channel();
    let (queue, queued) = mpsc::channel();
    let (client_is_there, client_left) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || read_replies(shared, broker, &asked, &queue));
        scope.spawn(move || {
            let _ = deliver(client, &queued, &client_left, connection as u64);
            client.shutdown(Shutdown::Both)
        });
        let _ = forward(shared, upstream, connection, client, broker, ask);
        drop(client_is_there);
        let _ = broker.shutdown(Shutdown::Both);
    });
}

fn forward(
    shared: &Shared,
    upstream: usize,
    connection: usize,
    client: &TcpStream,
    mut broker: &TcpStream,
    ask: Sender<Asked>,
) -> io::Result<()> {
    loop {
        let message = read_frame(client)?;
        let mut header = &message[..];
        let (api, version) = (header.try_get_i16()?, header.try_get_i16()?);
        {
            let mut traffic = shared.traffic.lock().unwrap();
            match traffic.dropped.filter(|(below, _)| connection < *below) {
                Some((_, Dropped::BlackHole)) => continue,
                Some((_, Dropped::Reset)) => return SockRef::from(client).set_linger(Some(Duration::ZERO)),
                None => {}
            }
            traffic.bytes += 4 + message.len() as u64;
            let (at, message) = (Instant::now(), message.clone());
            traffic.requests.push(Seen { api, version, upstream, connection, at, message });
        }
        if !shared.rules.lock().unwrap().allows(api, version) || ask.send((api, version)).is_err() {
            return Ok(());
        }
        broker.write_all(&frame(&message))?;
    }
}

fn read_replies(
    shared: &Shared,
    broker: &TcpStream,
    asked: &Receiver<Asked>,
    queue: &Sender<Reply>,
) -> Option<()> {
    loop {
        let message = read_frame(broker).ok()?;
        let (arrived, (api, version)) = (Instant::now(), asked.recv().ok()?);
        let rules = shared.rules.lock().unwrap().clone();
        let message = rules.edit(message, api, version, &shared.routes);
        shared.traffic.lock().unwrap().bytes += 4 + message.len() as u64;
        let seconds = rules.bytes_per_second.map_or(0.0, |rate| message.len() as f64 / f64::from(rate));
        let due = arrived + rules.delay + Duration::from_secs_f64(seconds);
        queue.send(Reply { message, fault: rules.faults.get(&api).copied(), due }).ok()?;
    }
}

fn deliver(
    mut client: &TcpStream,
    queued: &Receiver<Reply>,
    client_left: &Receiver<()>,
    seed: u64,
) -> io::Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    for Reply { message, fault, due } in queued {
        if client_left.recv_timeout(due.saturating_duration_since(Instant::now()))
            != Err(RecvTimeoutError::Timeout)
        {
            break;
        }
        let mut frame = frame(&message);
        let body = &mut frame[4 + CORRELATION_BYTES..];
        match fault {
            None => {}
            Some(Fault::Silence) => return client_left.recv().map_err(io::Error::other),
            Some(Fault::CutShort) => return client.write_all(&frame[..frame.len() / 2]),
            Some(Fault::Noise) => random.fill(body),
            Some(Fault::FlippedBits) => {
                for _ in 0..2 {
                    body[random.usize(THROTTLE_END.min(body.len() - 1)..body.len())] ^= 1 << random.u8(..8);
                }
            }
        }
        client.write_all(&frame)?;
    }
    Ok(())
}

fn read_frame(mut stream: &TcpStream) -> io::Result<Bytes> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut message = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut message)?;
    Ok(message.into())
}

fn frame(message: &[u8]) -> Vec<u8> {
    [&(message.len() as u32).to_be_bytes(), message].concat()
}
