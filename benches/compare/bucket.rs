//! A bucket that answers from memory after a fixed delay, with a thread for each connection. Moto would take
//! longer over each request than the programs that are timed.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;

pub const NAME: &str = "states";
pub const DELAY: Duration = Duration::from_millis(30);

/// Of each state. They differ only in the serial, of which the newest is the generator's.
pub const VERSIONS: usize = 5;
const SERIAL: usize = 41;

const PAGE: usize = 1000;

pub struct Bucket {
    pub address: SocketAddr,
    pub requests: Arc<AtomicUsize>,
    states: Arc<States>,
}

type States = BTreeMap<String, String>;

impl Bucket {
    pub fn start(states: States) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let bucket =
            Self { address: listener.local_addr()?, requests: Arc::default(), states: Arc::new(states) };
        let (states, requests) = (bucket.states.clone(), bucket.requests.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (states, requests) = (states.clone(), requests.clone());
                std::thread::spawn(move || serve(&stream, &states, &requests));
            }
        });
        Ok(bucket)
    }

    /// How long a client that does nothing else takes to download every state, with so many at once.
    pub fn drain(&self, connections: usize) -> Result<Duration> {
        let states = Vec::from_iter(&*self.states);
        // One by one, and untimed: a connection that finds the listener's queue full waits a second to try again.
        let connect = |share| {
            std::thread::sleep(Duration::from_millis(1));
            Ok((share, TcpStream::connect(self.address)?))
        };
        let shares = states.chunks(states.len().div_ceil(connections)).map(connect).collect::<Result<_>>()?;
        let start = Instant::now();
        let download = |(share, stream): (&[(&String, &String)], TcpStream)| {
            let mut stream = BufReader::new(stream);
            share.iter().try_for_each(|(key, state)| {
                stream.get_mut().write_all(format!("GET /{NAME}/{key} HTTP/1.1\r\n\r\n").as_bytes())?;
                head(&mut stream)?;
                stream.read_exact(&mut vec![0; state.len()])
            })
        };
        tfdoctor::parallel::map_waiting(shares, connections, download)
            .into_iter()
            .collect::<Result<(), _>>()?;
        Ok(start.elapsed())
    }
}

fn head(reader: &mut impl BufRead) -> std::io::Result<Vec<String>> {
    reader.lines().take_while(|line| line.as_ref().is_ok_and(|line| !line.is_empty())).collect()
}

fn serve(mut stream: &TcpStream, states: &States, requests: &AtomicUsize) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    loop {
        let head = head(&mut reader)?;
        let (method, target) =
            head.first().and_then(|line| line.split_once(' ')).context("the client has left")?;
        let target = target.split(' ').next().unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let parameter = |name: &str| {
            let value = query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
            percent_decode_str(value.unwrap_or_default()).decode_utf8_lossy().into_owned()
        };
        let age = parameter("versionId").parse().unwrap_or(0);
        let end = head
            .iter()
            .find_map(|line| line.to_lowercase().strip_prefix("range: bytes=0-")?.parse::<usize>().ok());
        let key = path.trim_start_matches(&format!("/{NAME}")).trim_start_matches('/');
        let (status, body) = match states.get(key) {
            Some(state) => {
                let part = &state[..end.map_or(state.len(), |end| state.floor_char_boundary(end + 1))];
                (
                    200,
                    if age == 0 {
                        part.into()
                    } else {
                        part.replacen(&SERIAL.to_string(), &(SERIAL - age).to_string(), 1).into()
                    },
                )
            }
            None if key.is_empty() => (200, listing(states, query.contains("versions"), parameter).into()),
            None => (404, std::borrow::Cow::from("<Error><Code>NoSuchKey</Code></Error>")),
        };
        requests.fetch_add(1, Ordering::Relaxed);
        std::thread::sleep(DELAY);
        let headers = format!(
            "Content-Length: {}\r\nETag: \"{age}\"\r\nx-amz-version-id: {age}\r\nLast-Modified: Fri, 01 Jan 2027 00:00:00 GMT",
            body.len()
        );
        stream.write_all(format!("HTTP/1.1 {status} -\r\n{headers}\r\n\r\n").as_bytes())?;
        stream.write_all(if method == "HEAD" { &[] } else { body.as_bytes() })?;
    }
}

/// A page ends with the last version of a key.
fn listing(states: &States, has_versions: bool, parameter: impl Fn(&str) -> String) -> String {
    let (prefix, after) = (parameter("prefix"), parameter("key-marker") + &parameter("continuation-token"));
    let (root, element, versions) = if has_versions {
        ("ListVersionsResult", "Version", VERSIONS)
    } else {
        ("ListBucketResult", "Contents", 1)
    };
    let mut states = states.iter().filter(|(key, _)| key.starts_with(&prefix) && **key > after);
    let page: Vec<_> = states.by_ref().take(PAGE / versions).collect();
    let entries = page.iter().flat_map(|(key, state)| {
        (0..versions).map(move |age| {
            let facts = format!("<VersionId>{age}</VersionId><ETag>&quot;{age}&quot;</ETag><Size>{}</Size>", state.len());
            format!("<{element}><Key>{key}</Key>{facts}<LastModified>2027-01-01T00:00:00Z</LastModified></{element}>")
        })
    });
    let more = states.next().and(page.last()).map(|(key, _)| {
        format!("<IsTruncated>true</IsTruncated><NextKeyMarker>{key}</NextKeyMarker><NextContinuationToken>{key}</NextContinuationToken>")
    });
    format!("<{root}>{}{}</{root}>", more.unwrap_or_default(), entries.collect::<String>())
}
