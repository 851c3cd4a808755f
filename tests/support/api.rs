//! A client of the REST API.

use super::Value;
use std::io::{Read, Write};

pub struct Api {
    pub address: String,
    pub token: String,
}

impl Api {
    pub fn get(&self, route: &str) -> (u16, Value) {
        self.send("GET", route, &self.address, "")
    }

    pub fn post(&self, route: &str, body: Value) -> (u16, Value) {
        self.send("POST", route, &self.address, &body.to_string())
    }

    pub fn send(&self, method: &str, route: &str, host: &str, body: &str) -> (u16, Value) {
        let mut connection = std::net::TcpStream::connect(&self.address).unwrap();
        let headers = format!(
            "Host: {host}\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\nConnection: close",
            self.token,
            body.len()
        );
        connection
            .write_all(format!("{method} /mcp/{route} HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes())
            .unwrap();
        let mut response = String::new();
        connection.read_to_string(&mut response).unwrap();
        (
            response[9..12].parse().unwrap(),
            serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap(),
        )
    }
}
