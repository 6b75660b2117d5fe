package pki

import (
	"crypto/x509"
	"encoding/pem"
)

// NewTokenKey makes a key that signs login tokens. It is RSA, the one kind that every etcd release takes.
func NewTokenKey() ([]byte, error) {
	key, err := Profile{Algorithm: "rsa-2048"}.newKey()
	if err != nil {
		return nil, err
	}
	return encodeKey(key)
}

// PublicHalf is the public key of a private one, in PEM.
func PublicHalf(keyPEM []byte) ([]byte, error) {
	key, err := PublicKey(keyPEM)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}), err
}
