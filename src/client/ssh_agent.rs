//! The two requests that batonlog makes of ssh-agent: listing its keys, and signing with one.

use std::{
    error::Error,
    io::{Read, Write},
};

use ssh_key::{
    PublicKey, Signature,
    encoding::{Decode, Decoder, Encode},
};

use crate::system;

const LIST_KEYS: u8 = 11;
const KEYS: u8 = 12;
const SIGN: u8 = 13;
const SIGNED: u8 = 14;
/// OpenSSH's own limit.
const MESSAGE_BYTES: u32 = 256 << 10;

type Outcome<T> = Result<T, Box<dyn Error>>;

pub fn check_has(key: &PublicKey) -> Result<(), String> {
    let has = || -> Outcome<bool> {
        let (reply, wanted) = (ask(&[LIST_KEYS], KEYS)?, key.to_bytes()?);
        let mut reply = Decoder::from_bytes(&reply)?;
        for _ in 0..u32::decode(&mut reply)? {
            let (found, _comment) =
                (Vec::<u8>::decode(&mut reply)?, Vec::<u8>::decode(&mut reply)?);
            if found == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    };
    match has() {
        Ok(true) => Ok(()),
        Ok(false) => Err("ssh-agent does not have it".to_owned()),
        Err(cause) => Err(format!("ssh-agent cannot be used: {cause}")),
    }
}

pub fn sign(key: &PublicKey, data: &[u8]) -> Result<Signature, String> {
    let sign = || -> Outcome<Signature> {
        let (mut request, flags) = (vec![SIGN], 0_u32);
        key.to_bytes()?.encode(&mut request)?;
        data.encode(&mut request)?;
        flags.encode(&mut request)?;
        let signature = Vec::<u8>::decode(&mut Decoder::from_bytes(&ask(&request, SIGNED)?)?)?;
        Ok(Signature::decode(&mut Decoder::from_bytes(&signature)?)?)
    };
    sign().map_err(|cause| format!("ssh-agent did not sign: {cause}"))
}

/// Returns the reply without its first byte, which must be `wanted`.
fn ask(request: &[u8], wanted: u8) -> Outcome<Vec<u8>> {
    let (mut agent, mut message, mut length) =
        (system::connect_to_ssh_agent()?, Vec::new(), [0; 4]);
    request.encode(&mut message)?;
    agent.write_all(&message).and_then(|()| agent.read_exact(&mut length))?;
    let mut reply = Vec::new();
    agent.take(u32::from_be_bytes(length).min(MESSAGE_BYTES).into()).read_to_end(&mut reply)?;
    Ok(reply.strip_prefix(&[wanted]).ok_or("it refused")?.to_vec())
}
