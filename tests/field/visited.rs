// Remembers the nodes that it has seen in a list.
fn neighbours(node: u64) -> [u64; 2] {
    [(node * 3 + 1) % 30011, (node + 7) % 30011]
}

fn reachable(start: u64) -> usize {
    let mut seen = vec![start];
    let mut pending = vec![start];
    while let Some(node) = pending.pop() {
        for next in neighbours(node) {
            let known = seen.contains(&next); // CAUSE
            if !known {
                seen.push(next);
                pending.push(next);
            }
        }
    }
    seen.len()
}

fn main() {
    println!("{}", reachable(1));
}
