// Measures a recording's loudness; slow because it reads the file unbuffered, a frame at a time.
use std::fs::{self, File};
use std::io::{self, Read};

const FRAMES: usize = 660_000;

fn record(path: &str) -> io::Result<()> {
    let mut bytes = Vec::with_capacity(FRAMES * 4);
    for frame in 0..FRAMES {
        let phase = frame as f64 * 440.0 / 44100.0 * std::f64::consts::TAU;
        let level: f64 = (1..=9).map(|n| (phase * n as f64).sin() / n as f64).sum();
        bytes.extend_from_slice(&((level * 9000.0) as i16).to_le_bytes());
        bytes.extend_from_slice(&((level * 7000.0) as i16).to_le_bytes());
    }
    fs::write(path, bytes)
}

fn next_frame(source: &mut impl Read) -> io::Result<(i16, i16)> {
    let mut frame = [0; 4];
    source.read_exact(&mut frame)?; // CAUSE
    let left = i16::from_le_bytes([frame[0], frame[1]]);
    let right = i16::from_le_bytes([frame[2], frame[3]]);
    Ok((left, right))
}

fn decibels(path: &str) -> io::Result<f64> {
    let mut source = File::open(path)?;
    let mut energy = 0.0;
    for _ in 0..FRAMES {
        let (left, right) = next_frame(&mut source)?;
        let mono = (f64::from(left) + f64::from(right)) / 65536.0;
        energy += mono * mono;
    }
    Ok(10.0 * (energy / FRAMES as f64).log10())
}

fn main() -> io::Result<()> {
    let path = format!("take-{}.pcm", std::process::id());
    record(&path)?;
    let level = decibels(&path);
    fs::remove_file(&path)?;
    println!("{:.2} dBFS", level?);
    Ok(())
}
