// Workers that wait for a channel and a lock, for the given seconds.
use std::collections::BTreeMap;
use std::sync::{mpsc, Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

fn work(jobs: Arc<Mutex<mpsc::Receiver<u64>>>) {
    loop {
        let Ok(job) = jobs.lock().unwrap().recv() else {
            return;
        };
        let index: BTreeMap<_, _> = (0..2000).map(|i| (format!("{}", i * job % 1009), i)).collect();
        thread::sleep(Duration::from_micros(index.len() as u64));
    }
}

fn main() {
    let seconds: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let (sender, receiver) = mpsc::sync_channel(8);
    let jobs = Arc::new(Mutex::new(receiver));
    for _ in 0..4 {
        let jobs = jobs.clone();
        thread::spawn(move || work(jobs));
    }
    let start = Instant::now();
    while start.elapsed().as_secs() < seconds {
        sender.send(start.elapsed().subsec_micros().into()).unwrap();
    }
}
