// Tellers check each entry while they hold the ledger's lock.
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

fn post(ledger: &Mutex<Vec<u64>>, amount: u64) {
    let mut entries = ledger.lock().unwrap(); // CAUSE
    thread::sleep(Duration::from_millis(4)); // CAUSE
    entries.push(amount);
} // CAUSE

fn main() {
    let ledger = Arc::new(Mutex::new(Vec::new()));
    let tellers: Vec<_> = (0..4)
        .map(|_| {
            let ledger = Arc::clone(&ledger);
            thread::spawn(move || (0..25).for_each(|amount| post(&ledger, amount)))
        })
        .collect();
    for teller in tellers {
        teller.join().unwrap();
    }
    println!("{}", ledger.lock().unwrap().len());
}
