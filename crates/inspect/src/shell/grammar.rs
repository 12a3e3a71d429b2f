//! The second opinion: tree-sitter must find the line valid, made only of accepted syntax, and with
//! no command that the scanner missed.

use std::cell::Cell;
use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

const ACCEPTED: &str = "program list pipeline subshell compound_statement negated_command \
    redirected_statement file_redirect file_descriptor command command_name declaration_command \
    unset_command variable_assignment variable_assignments variable_name special_variable_name \
    if_statement elif_clause else_clause for_statement while_statement do_group case_statement \
    case_item test_command test_operator unary_expression binary_expression regex extglob_pattern \
    parenthesized_expression word number string string_content raw_string ansi_c_string \
    concatenation brace_expression simple_expansion arithmetic_expansion command_substitution \
    process_substitution comment";

/// The lexer is fed this much at a time, so that going back over the text can be counted.
const CHUNK: usize = 64;

/// Checks `text`, in which the scanner found commands at the sorted offsets `names`.
pub(super) fn check(text: &[u8], names: &[usize]) -> Result<(), String> {
    let tree = parse(text).filter(|tree| !tree.root_node().has_error());
    let tree = tree.ok_or("the line is not valid shell, or uses rare syntax")?;
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        if node.is_named() && !ACCEPTED.split(' ').any(|kind| kind == node.kind()) {
            return Err(format!("shell syntax that is not followed: {}", node.kind()));
        }
        if node.kind() == "command_name" && names.binary_search(&node.start_byte()).is_err() {
            return Err("the line can be read in two ways".into());
        }
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Ok(());
                }
            }
        }
    }
}

/// Parses within a budget that is linear in the length. Error recovery is not, so it never starts.
fn parse(text: &[u8]) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let fuel = Cell::new(1000 + text.len() / 2);
    let burn = || fuel.replace(fuel.get().saturating_sub(1)) > 0;
    let mut read = |at: usize, _| {
        let rest = text.get(at..).filter(|_| burn()).unwrap_or_default();
        rest.get(..CHUNK).unwrap_or(rest)
    };
    let mut progress = |state: &ParseState| {
        if state.has_error() || !burn() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut read, None, Some(options)).filter(|_| burn())
}
