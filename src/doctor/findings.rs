//! Collects the results of the doctor's checks.

use anyhow::Result;
use serde::Serialize;

use crate::error;
use crate::words;

words! {
    Health, "health" {
        Ok = "ok",
        Warn = "warn",
        Fail = "fail",
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Health,
    pub detail: String,
}

#[derive(Debug, Default)]
pub struct Findings(pub Vec<Finding>);

impl Findings {
    pub fn add(&mut self, check: &'static str, status: Health, detail: impl Into<String>) {
        self.0.push(Finding { check, status, detail: detail.into() });
    }

    /// Adds `ok` with the result's text, or `fail` with its error.
    pub fn add_result(&mut self, check: &'static str, result: Result<String>) {
        match result {
            Ok(detail) => self.add(check, Health::Ok, detail),
            Err(error) => self.add(check, Health::Fail, error::describe(&error)),
        }
    }

    /// Adds `ok` if the check has found no problem.
    pub fn ok_if_none(&mut self, check: &'static str, detail: String) {
        if self.0.iter().all(|finding| finding.check != check) {
            self.add(check, Health::Ok, detail);
        }
    }
}
