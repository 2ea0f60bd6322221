//! Planted problems in Rust: `workers SCENARIO PORT`.
use std::io::{stdin, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc::{channel, Receiver};
use std::sync::{Arc, Mutex};
use std::thread::{sleep, Builder};
use std::time::Duration;

static DANUBE: Mutex<u64> = Mutex::new(0);

fn start(name: &str, run: impl FnOnce() + Send + 'static) {
    Builder::new().name(name.into()).spawn(run).unwrap();
}

fn await_start() {
    println!("ready");
    stdin().read_line(&mut String::new()).unwrap();
}

#[inline(never)]
fn alder(port: u16) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_end(&mut Vec::new()).unwrap();
}

#[inline(never)]
fn birch(tasks: &Mutex<Receiver<u64>>) -> bool {
    let task = tasks.lock().unwrap().recv();
    task.is_ok()
}

/// Six workers have next to nothing to do, while the main thread waits for a backend.
/// With one channel for all, one of them waits in `recv` and the others for its mutex.
fn spare(port: u16, channels: usize) {
    let mut senders = Vec::new();
    for _ in 0..channels {
        let (sender, receiver) = channel();
        let receiver = Arc::new(Mutex::new(receiver));
        senders.push(sender);
        for _ in 0..6 / channels {
            let receiver = receiver.clone();
            start("finch", move || while birch(&receiver) {});
        }
    }
    await_start();
    loop {
        alder(port);
        senders[0].send(1).unwrap();
    }
}

#[inline(never)]
fn cedar() {
    *DANUBE.lock().unwrap() += 1;
}

/// The main thread asks a backend with a mutex held, which four others want.
fn held(port: u16) {
    await_start();
    for _ in 0..4 {
        start("finch", || loop {
            cedar();
            sleep(Duration::from_millis(5));
        });
    }
    loop {
        let guard = DANUBE.lock().unwrap();
        alder(port);
        drop(guard);
        sleep(Duration::from_millis(10));
    }
}

fn main() {
    let words: Vec<String> = std::env::args().collect();
    let port = words[2].parse().unwrap();
    match words[1].as_str() {
        "own_channels" => spare(port, 6),
        "one_channel" => spare(port, 1),
        "held" => held(port),
        other => panic!("no scenario {other}"),
    }
}
