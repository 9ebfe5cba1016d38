//! A master and a minion on Salt's own protocol.
