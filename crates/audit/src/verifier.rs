use std::collections::BTreeMap;
use std::mem::take;

use crate::FindingKind as Kind;
use crate::{Checkpoint, Finding, GENESIS, Hash, Head, Link, PublicKey, Report};

/// Checks chains against their checkpoints. It does no I/O, and keeps a few words for each chain
/// and nothing for each record.
///
/// Give it every checkpoint in order, answering each head that it returns through
/// [`head`](Self::head). Then give it every record, one chain after another, each in order.
///
/// Every head that was ever signed is checked, not only the latest, so that signing a chain after
/// it was cut or rewritten does not make it good.
#[derive(Debug)]
pub struct Verifier {
    trusted: Vec<PublicKey>,
    pub(crate) signatures: Signatures,
    log: Log,
    anchors: BTreeMap<String, Anchor>,
    /// How many checkpoints each writer's log has. Copies hold the same ones, which count once.
    counted: BTreeMap<String, u64>,
    walk: Option<Walk>,
    report: Report,
}

/// Which signatures are checked.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Signatures {
    Each,
    /// A signer links only to a line whose signature holds, so this finds a forgery as surely as
    /// `Each` does, at a fraction of the cost. It cannot say where the forgery begins.
    Last,
}

/// The checkpoint log that is being read.
#[derive(Debug, Default)]
struct Log {
    name: String,
    line: u64,
    accepted: u64,
    last: Option<Checkpoint>,
    /// What came before is unknown or already reported, so the next link is not judged.
    adrift: bool,
    stranger: Option<PublicKey>,
    is_excerpt: bool,
}

/// What the checkpoints say of one chain.
#[derive(Debug, Default)]
struct Anchor {
    signed: u64,
    differs: Option<u64>,
    absent: Option<u64>,
    /// The records after which the chain may begin, as all up to them was pruned.
    cuts: BTreeMap<u64, Hash>,
}

impl Anchor {
    fn is_pruned(&self, seq: u64) -> bool {
        self.cuts.range(seq..).next().is_some()
    }
}

/// The chain that is being read.
#[derive(Debug)]
struct Walk {
    chain: String,
    anchor: Option<Anchor>,
    next: u64,
    /// The last hash as stored and as computed. The next record may follow either, so that one
    /// edit is one finding.
    previous: Option<[Hash; 2]>,
    has_gap: bool,
}

impl Verifier {
    /// A verifier that believes checkpoints signed by any of `trusted`.
    pub fn new(trusted: impl IntoIterator<Item = PublicKey>) -> Self {
        Self {
            trusted: trusted.into_iter().collect(),
            signatures: Signatures::Each,
            log: Log { name: "the checkpoint log".into(), ..Log::default() },
            anchors: BTreeMap::new(),
            counted: BTreeMap::new(),
            walk: None,
            report: Report::default(),
        }
    }

    /// Begins another log of the same ledger, which must start at its first checkpoint.
    pub fn begin_log(&mut self, name: impl Into<String>) {
        self.end_log();
        self.log.name = name.into();
    }

    /// Begins a copy of a part of the log, which may start at any checkpoint.
    pub fn begin_excerpt(&mut self, name: impl Into<String>) {
        self.begin_log(name);
        (self.log.adrift, self.log.is_excerpt) = (true, true);
    }

    /// Takes the next line of the log, and returns the heads to look up.
    #[must_use]
    pub fn checkpoint(&mut self, line: &[u8]) -> Vec<Head> {
        self.parsed(self.log.line + 1, Checkpoint::parse(line))
    }

    pub(crate) fn parsed(&mut self, line: u64, checkpoint: Option<Checkpoint>) -> Vec<Head> {
        self.log.line = line;
        let adrift = std::mem::replace(&mut self.log.adrift, true);
        let Some(checkpoint) = checkpoint else {
            self.blame_line(Kind::EditedCheckpoint, "this is not a checkpoint");
            return Vec::new();
        };
        if self.signatures == Signatures::Each && !checkpoint.is_signed() {
            self.blame_signature(&checkpoint);
            return Vec::new();
        }
        let (number, key) = (checkpoint.number(), checkpoint.key());
        // A sender that missed the answer sends the same lines again.
        let is_old = self.log.last.as_ref().is_some_and(|last| number <= last.number());
        if is_old && self.log.is_excerpt && self.trusted.contains(&key) && checkpoint.is_signed() {
            self.log.adrift = adrift;
            return checkpoint.heads().to_vec();
        }
        if !adrift && !checkpoint.follows(self.log.last.as_ref()) {
            let before = self.log.last.as_ref().map(|last| format!("checkpoint {}", last.number()));
            let before = before.unwrap_or_else(|| "the start of the log".into());
            let what = format!(
                "checkpoint {number} does not follow {before}; checkpoints were removed, \
                 reordered or replaced"
            );
            self.blame_line(Kind::BrokenCheckpointChain, &what);
        }
        let mut heads = Vec::new();
        if self.trusted.contains(&key) {
            self.log.accepted += 1;
            heads.extend_from_slice(checkpoint.heads());
            checkpoint.pruned().iter().for_each(|cut| self.pruned(cut));
        } else if self.log.stranger.replace(key) != Some(key) {
            let what = format!(
                "checkpoint {number} is signed by {key}, which is not a trusted key; if it is \
                 yours, give it to the verifier"
            );
            self.blame_line(Kind::UntrustedCheckpoint, &what);
        }
        (self.log.last, self.log.adrift) = (Some(checkpoint), false);
        heads
    }

    fn pruned(&mut self, cut: &Head) {
        let anchor = self.anchors.entry(cut.chain.clone()).or_default();
        anchor.cuts.insert(cut.seq, cut.hash);
        // A chain is never pruned whole.
        anchor.signed = anchor.signed.max(cut.seq.saturating_add(1));
        anchor.absent = anchor.absent.filter(|seq| *seq > cut.seq);
    }

    /// The hash of the record at `seq`, if a chain that has not been read yet was pruned up to it.
    #[cfg(feature = "sqlite")]
    pub(crate) fn cut_at(&self, chain: &str, seq: u64) -> Option<Hash> {
        self.anchors.get(chain)?.cuts.get(&seq).copied()
    }

    /// Takes the hash that is `stored` at the place of a `signed` head, if a record is there.
    pub fn head(&mut self, signed: &Head, stored: Option<Hash>) {
        let anchor = self.anchors.entry(signed.chain.clone()).or_default();
        anchor.signed = anchor.signed.max(signed.seq);
        let earliest = match stored {
            Some(hash) if hash == signed.hash => return,
            Some(_) => &mut anchor.differs,
            None if anchor.is_pruned(signed.seq) => return,
            None => &mut anchor.absent,
        };
        *earliest = Some(earliest.map_or(signed.seq, |seq| seq.min(signed.seq)));
    }

    /// Takes the next record and the hash that is stored with it.
    pub fn record(&mut self, link: &Link<'_>, stored: &Hash) {
        let Some(mut walk) = self.advance(link.chain, link.seq) else { return };
        let mut computed = *stored;
        if let Some([as_stored, as_computed]) = walk.previous {
            computed = link.hash(&as_stored);
            if computed != *stored && link.hash(&as_computed) != *stored {
                let what = "it does not match its hash, so it was edited";
                self.add(Finding::new(Kind::EditedRecord, what).at(link.chain, Some(link.seq)));
            }
        }
        walk.previous = Some([*stored, computed]);
        self.walk = Some(walk);
    }

    /// Takes the next record when the caller has checked its hash.
    #[cfg(feature = "sqlite")]
    pub(crate) fn place(&mut self, chain: &str, seq: u64) {
        if let Some(walk) = self.advance(chain, seq) {
            self.walk = Some(Walk { previous: None, ..walk });
        }
    }

    /// Takes the next record when it cannot be read, with as much of its place as is known.
    pub fn malformed(&mut self, chain: Option<&str>, seq: Option<u64>, what: &str) {
        if let (Some(chain), Some(seq)) = (chain, seq) {
            if let Some(walk) = self.advance(chain, seq) {
                self.walk = Some(Walk { previous: None, has_gap: true, ..walk });
            }
        } else {
            self.report.records += 1;
        }
        let finding = Finding { seq, ..Finding::new(Kind::MalformedRecord, what) };
        self.add(match chain {
            Some(chain) => finding.at(chain, seq),
            None => finding,
        });
    }

    /// Adds damage that the caller found in the store itself.
    pub fn add(&mut self, finding: Finding) {
        self.report.add(finding);
    }

    /// The report, once every record has been given.
    pub fn finish(mut self) -> Report {
        self.end_walk();
        for (chain, anchor) in take(&mut self.anchors) {
            let what = format!("the run is gone, but was signed up to record {}", anchor.signed);
            self.add(Finding::new(Kind::DeletedRun, what).at(&chain, None));
        }
        self.abandon()
    }

    /// The report when the store could not be read to its end. What was not reached is not
    /// reported as deleted.
    pub(crate) fn abandon(mut self) -> Report {
        self.end_log();
        self.report
    }

    /// Moves to `seq` of `chain` and hands out the walk, unless that place was passed already.
    fn advance(&mut self, chain: &str, seq: u64) -> Option<Walk> {
        self.report.records += 1;
        let mut walk = self.walk.take_if(|walk| walk.chain == chain).unwrap_or_else(|| {
            self.end_walk();
            self.report.runs += 1;
            let anchor = self.anchors.remove(chain);
            let cut = anchor.as_ref().and_then(|anchor| anchor.cuts.range(..seq).next_back());
            let (next, before) = cut.map_or((0, GENESIS), |(seq, hash)| (seq + 1, *hash));
            self.report.pruned += next;
            Walk { chain: chain.into(), anchor, next, previous: Some([before; 2]), has_gap: false }
        });
        if seq < walk.next {
            let what = "another record has the same place, or it is out of order";
            self.add(Finding::new(Kind::RepeatedRecord, what).at(chain, Some(seq)));
            self.walk = Some(walk);
            return None;
        }
        if seq > walk.next {
            let mut what = format!("it is missing; the next that is there is record {seq}");
            if walk.next == 0 {
                what += ". If the run was pruned, give the checkpoints that were signed since";
            }
            self.add(Finding::new(Kind::MissingRecord, what).at(chain, Some(walk.next)));
            (walk.previous, walk.has_gap) = (None, true);
        }
        if walk.anchor.as_ref().is_none_or(|anchor| seq > anchor.signed) {
            self.report.unanchored += 1;
        }
        walk.next = seq.saturating_add(1);
        Some(walk)
    }

    fn end_walk(&mut self) {
        let Some(Walk { chain, anchor: Some(anchor), next, has_gap, .. }) = self.walk.take() else {
            return;
        };
        let unexplained = anchor.absent.filter(|seq| *seq < next && !has_gap);
        if let Some(seq) = anchor.differs.or(unexplained) {
            let what = "it is not the record that was signed, so the chain was rewritten at or \
                        before this place";
            self.add(Finding::new(Kind::RewrittenChain, what).at(&chain, Some(seq)));
        }
        if next <= anchor.signed {
            let what = format!(
                "the run ends before this record, but was signed up to record {}; its tail was \
                 cut, or this is an older copy of the ledger",
                anchor.signed
            );
            self.add(Finding::new(Kind::CutTail, what).at(&chain, Some(next)));
        }
    }

    fn end_log(&mut self) {
        if let Some(last) = self.log.last.take() {
            if self.signatures == Signatures::Last && !last.is_signed() {
                self.blame_signature(&last);
            }
            let most = self.counted.entry(last.ledger().into()).or_default();
            self.report.checkpoints += self.log.accepted.saturating_sub(*most);
            *most = self.log.accepted.max(*most);
        }
        self.log = Log::default();
    }

    fn blame_signature(&mut self, checkpoint: &Checkpoint) {
        let what = format!("checkpoint {} does not match its signature", checkpoint.number());
        self.blame_line(Kind::EditedCheckpoint, &what);
    }

    fn blame_line(&mut self, kind: Kind, what: &str) {
        self.add(Finding::new(kind, format!("{}, line {}: {what}", self.log.name, self.log.line)));
    }
}
