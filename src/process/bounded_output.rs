//! A buffer for output of any length, which keeps only its start and its end.

use std::collections::VecDeque;

pub struct BoundedOutput {
    start: Vec<u8>,
    end: VecDeque<u8>,
    most_bytes: [usize; 2],
    total_bytes: u64,
}

impl BoundedOutput {
    pub fn new(start_bytes: usize, end_bytes: usize) -> Self {
        let most_bytes = [start_bytes, end_bytes];
        Self { start: Vec::new(), end: VecDeque::new(), most_bytes, total_bytes: 0 }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let [start_bytes, end_bytes] = self.most_bytes;
        self.total_bytes += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(start_bytes - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        self.end.drain(..self.end.len().saturating_sub(end_bytes));
    }

    /// The whole output if it fitted. Otherwise its start and its end, around a line that says how
    /// many bytes are left out.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.start.clone();
        let left_out = self.total_bytes - (self.start.len() + self.end.len()) as u64;
        if left_out > 0 {
            bytes.extend(format!("\n[{left_out} bytes of output left out]\n").bytes());
        }
        bytes.extend(&self.end);
        bytes
    }

    pub fn to_text(&self) -> String {
        String::from_utf8_lossy(&self.to_bytes()).trim().to_owned()
    }
}
