#include "proto/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>

namespace earshot {
namespace {

// Of the first in the text. Null if there is none.
template <typename T>
auto Read(const std::string& text, T* (*read)(BIO*, T**, pem_password_cb*, void*),
          void (*release)(T*)) {
  const std::unique_ptr<BIO, int (*)(BIO*)> in(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  // OpenSSL's own would ask for a passphrase on the terminal.
  pem_password_cb* const no_passphrase = [](char*, int, int, void*) { return -1; };
  return std::unique_ptr<T, void (*)(T*)>(read(in.get(), nullptr, no_passphrase, nullptr), release);
}

const char* FaultOf(const std::string& certificate, const std::string& key,
                    const std::string& authorities) {
  if (!authorities.empty() && !Read(authorities, PEM_read_bio_X509, X509_free)) {
    return "the TLS authorities hold no certificate in PEM form";
  }
  if (certificate.empty() != key.empty()) return "a TLS certificate and its key go together";
  if (certificate.empty()) return nullptr;
  const auto leaf = Read(certificate, PEM_read_bio_X509, X509_free);
  if (!leaf) return "the TLS certificate is not a certificate in PEM form";
  const auto pair = Read(key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!pair) return "the TLS key is not a private key in PEM form with no passphrase";
  if (X509_check_private_key(leaf.get(), pair.get()) != 1) {
    return "the TLS key does not belong to the first certificate";
  }
  return nullptr;
}

}  // namespace

absl::Status CheckPem(const std::string& certificate, const std::string& key,
                      const std::string& authorities) {
  const char* fault = FaultOf(certificate, key, authorities);
  ERR_clear_error();
  return fault == nullptr ? absl::OkStatus() : absl::InvalidArgumentError(fault);
}

}  // namespace earshot
