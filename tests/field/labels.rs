// Prints shipping labels in batches; slow because each short batch waits out its linger time.
use std::sync::mpsc::{channel, Receiver};
use std::time::Duration;

const BATCH: usize = 64;
const LINGER: Duration = Duration::from_millis(12);

fn tracking_code(pallet: u64, parcel: u64) -> String {
    let digits = format!("{:06}{:05}", pallet * 7919, parcel);
    let sum: u32 = digits.bytes().map(|b| u32::from(b - b'0')).sum();
    format!("{}{}", digits, sum % 10)
}

fn next_batch(queue: &Receiver<String>) -> Vec<String> {
    let mut batch = Vec::new();
    while batch.len() < BATCH {
        let next = queue.recv_timeout(LINGER); // CAUSE
        match next {
            Ok(code) => batch.push(code),
            Err(_) => break,
        }
    }
    batch
}

fn black_dots(code: &str) -> usize {
    let bars = code.as_bytes();
    let mut dots = 0;
    for y in 0..20 {
        for x in 0..bars.len() * 16 {
            let bit = (bars[x / 16] >> (x / 2 % 8)) & 1;
            if bit == 1 || y == 0 {
                dots += 1;
            }
        }
    }
    dots
}

fn main() {
    let (sender, queue) = channel();
    let (mut labels, mut dots) = (0, 0);
    for pallet in 0..40 {
        for parcel in 0..30 + pallet % 20 {
            let code = tracking_code(pallet, parcel);
            sender.send(code).expect("the queue is open");
        }
        for code in next_batch(&queue) {
            labels += 1;
            dots += black_dots(&code);
        }
    }
    println!("{} labels, {} black dots", labels, dots);
}
