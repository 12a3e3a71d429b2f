use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use writgate_core::{Sink, SinkError, Stored, async_trait};

use crate::lines::Appender;
use crate::{AuditError, lock, private};

const OPENING: &[u8] = br#"{"runId":"#;

/// Appends each record to a file as one line of JSON. Many processes may share the file.
#[derive(Debug)]
pub struct JsonLinesSink {
    path: PathBuf,
    file: Mutex<File>,
    /// A pipe or a terminal has no end to mend.
    is_stream: bool,
}

impl JsonLinesSink {
    /// Opens `path`, or creates it and its folder for the owner alone, and mends a torn last line.
    pub fn append_to(path: &Path) -> io::Result<Self> {
        private::parents(path)?;
        let file = private::file().append(true).create(true).open(path)?;
        let is_stream = !file.metadata()?.is_file();
        let sink = Self { path: path.into(), file: Mutex::new(file), is_stream };
        sink.write(b"")?;
        Ok(sink)
    }

    fn write(&self, lines: &[u8]) -> io::Result<()> {
        let mut file = lock(&self.file);
        if self.is_stream {
            file.write_all(lines)
        } else {
            Appender::lock(&file, OPENING)?.append(lines)
        }
    }
}

#[async_trait]
impl Sink for JsonLinesSink {
    async fn accept(&self, records: &[Stored]) -> Result<(), SinkError> {
        let lines: String = records.iter().map(|record| record.to_json_line() + "\n").collect();
        Ok(self.write(lines.as_bytes()).map_err(|error| AuditError::io(&self.path, error))?)
    }
}
