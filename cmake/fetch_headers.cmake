# Downloads the header-only libraries where conda cannot supply them. The versions are those of
# scripts/toolchain/conda.ts.
#
#   cmake -DGITHUB=https://github.com -DFOLDER=headers -P fetch_headers.cmake

# `headers` is the folder to keep, within the repository.
function(fetch repository tag headers)
  set(work ${FOLDER}/download)
  set(url ${GITHUB}/${repository}/archive/refs/tags/${tag}.tar.gz)
  file(DOWNLOAD ${url} ${work}/source.tar.gz STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 60)
  list(POP_FRONT status code)
  if(code)
    message(FATAL_ERROR "Could not download ${url}: ${status}")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${work}/source.tar.gz DESTINATION ${work})
  file(GLOB found ${work}/*/${headers})
  if(NOT found)
    message(FATAL_ERROR "${url} holds no ${headers}")
  endif()
  file(COPY ${found} DESTINATION ${FOLDER})
  file(REMOVE_RECURSE ${work})
endfunction()

fetch(xtensor-stack/xsimd 14.2.0 include/xsimd)
fetch(google/flatbuffers v25.12.19 include/flatbuffers)
fetch(nlohmann/json v3.12.0 include/nlohmann)
fetch(dmlc/dlpack v1.3 include/dlpack)
fetch(doctest/doctest v2.5.2 doctest)
