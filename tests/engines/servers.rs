//! Loopback servers: moto, and a small HTTP server for the http backend and for proxying.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::engine::{tool, wait_until};

pub struct Moto {
    process: Child,
    pub url: String,
}

impl Moto {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn with(flags: &[&str]) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(tool("bin/moto_server"));
        command
            .args(["-H", "127.0.0.1", "-p", &address.port().to_string()])
            .args(flags)
            .env("AWS_EC2_METADATA_DISABLED", "true");
        let moto = Self {
            process: command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
            url: format!("http://{address}"),
        };
        wait_until("moto listens", || TcpStream::connect(address).is_ok());
        moto
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[derive(Clone, Default)]
pub struct Message {
    /// `METHOD /path`, for a request.
    pub line: String,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Message {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| &**value)
    }

    pub fn reply(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into(), ..Self::default() }
    }
}

pub struct Server {
    server: Arc<tiny_http::Server>,
    pub url: String,
}

impl Server {
    /// Each request gets a thread, so that a handler may itself run an engine against the server.
    pub fn start(handle: impl Fn(Message) -> Message + Send + Sync + 'static) -> Self {
        let (server, handle) = (Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap()), Arc::new(handle));
        let listening = server.clone();
        std::thread::spawn(move || {
            for mut request in listening.incoming_requests() {
                let handle = handle.clone();
                std::thread::spawn(move || {
                    let headers = request
                        .headers()
                        .iter()
                        .map(|header| (header.field.to_string().to_lowercase(), header.value.to_string()));
                    let mut message = Message {
                        line: format!("{} {}", request.method(), request.url()),
                        headers: headers.collect(),
                        ..Message::default()
                    };
                    request.as_reader().read_to_end(&mut message.body).unwrap();
                    let reply = handle(message);
                    let headers = reply
                        .headers
                        .iter()
                        .map(|(name, value)| tiny_http::Header::from_bytes(&**name, &**value).unwrap());
                    // The client may be gone.
                    let _ = request.respond(headers.fold(
                        tiny_http::Response::from_data(reply.body).with_status_code(reply.status),
                        tiny_http::Response::with_header,
                    ));
                });
            }
        });
        Self { url: format!("http://{}", server.server_addr()), server }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

pub struct HttpBackend {
    pub server: Server,
    pub stored: Arc<Mutex<Option<Vec<u8>>>>,
    /// How long the answer to a write takes.
    pub write_delay: Arc<Mutex<Duration>>,
    pub refuses_writes: Arc<AtomicBool>,
    /// How many requests were no reads.
    pub writes: Arc<AtomicUsize>,
}

impl HttpBackend {
    pub fn start() -> Self {
        let stored = Arc::<Mutex<Option<Vec<u8>>>>::default();
        let (state, lock) = (stored.clone(), Mutex::new(None::<Vec<u8>>));
        let write_delay = Arc::<Mutex<Duration>>::default();
        let refuses_writes = Arc::<AtomicBool>::default();
        let writes = Arc::<AtomicUsize>::default();
        let (delay, refuses, counted) = (write_delay.clone(), refuses_writes.clone(), writes.clone());
        let server = Server::start(move |request| {
            counted.fetch_add(usize::from(!request.line.starts_with("GET")), Ordering::SeqCst);
            let (mut state, mut lock) = (state.lock().unwrap(), lock.lock().unwrap());
            match (request.line.split(' ').next().unwrap(), &*lock) {
                ("GET", _) => {
                    return state.clone().map_or(Message::reply(404, ""), |state| Message::reply(200, state));
                }
                ("LOCK", Some(holder)) => return Message::reply(423, holder.clone()),
                ("LOCK", None) => *lock = Some(request.body),
                ("UNLOCK", _) => *lock = None,
                _ if refuses.load(Ordering::SeqCst) => return Message::reply(403, ""),
                _ => {
                    *state = Some(request.body);
                    std::thread::sleep(*delay.lock().unwrap());
                }
            }
            Message::reply(200, "")
        });
        Self { server, stored, write_delay, refuses_writes, writes }
    }

    pub fn block(&self) -> String {
        let url = format!("\"{}/app\"", self.server.url);
        format!(
            "backend \"http\" {{\n address = {url}\n lock_address = {url}\n unlock_address = {url}\n username = \"user\"\n password = \"PLANTED-CREDENTIAL\"\n}}"
        )
    }

    pub fn text(&self) -> String {
        String::from_utf8(self.stored.lock().unwrap().clone().unwrap()).unwrap()
    }
}
