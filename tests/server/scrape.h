#pragma once

#include <curl/curl.h>

#include <cstddef>
#include <string>

#include "server/metrics_page.h"

namespace earshot {

// A server's metrics as they are now. Empty if it does not answer.
inline std::string Scrape(const std::string& address) {
  const curl_write_callback append = [](char* data, std::size_t, std::size_t size, void* page) {
    static_cast<std::string*>(page)->append(data, size);
    return size;
  };
  std::string page;
  const std::string url = "http://" + address + "/metrics";
  CURL* curl = curl_easy_init();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &page);
  if (curl_easy_perform(curl) != CURLE_OK) page.clear();
  curl_easy_cleanup(curl);
  return page;
}

}  // namespace earshot
