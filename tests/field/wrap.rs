// Wraps paragraphs to a width; slow because chars().nth(i) rescans the text for each character.
use std::collections::HashMap;

const WORDS: [&str; 8] = [
    "café", "über", "the", "harbour", "naïve", "of", "morning", "façade",
];

fn paragraph(seed: u32, words: usize) -> String {
    let mut state = seed;
    let mut text = String::new();
    for _ in 0..words {
        state = state.wrapping_mul(1664525).wrapping_add(1013904223);
        text.push_str(WORDS[(state >> 29) as usize]);
        text.push(' ');
    }
    text
}

fn line_breaks(text: &str, width: usize) -> Vec<usize> {
    let mut breaks = Vec::new();
    let (mut start, mut space) = (0, 0);
    for i in 0..text.chars().count() {
        let letter = text.chars().nth(i); // CAUSE
        if letter == Some(' ') {
            space = i;
        }
        if i - start >= width && space > start {
            breaks.push(space);
            start = space + 1;
        }
    }
    breaks
}

fn tally(text: &str, counts: &mut HashMap<String, usize>) {
    for word in text.split_whitespace() {
        *counts.entry(word.to_uppercase()).or_insert(0) += 1;
    }
}

fn main() {
    let mut counts = HashMap::new();
    let mut lines = 0;
    for seed in 0..26500 {
        let text = paragraph(seed, 45);
        lines += line_breaks(&text, 60).len() + 1;
        tally(&text, &mut counts);
    }
    println!("{} lines, {} different words", lines, counts.len());
}
