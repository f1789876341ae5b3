-- Sends each request of a file once. Requests are separated by NUL.
local requests, sent = {}, 0

function init(args)
  for request in io.open(args[1], "rb"):read("*a"):gmatch("[^%z]+") do requests[#requests + 1] = request end
end

function request()
  sent = sent + 1
  if sent > #requests then os.exit(3) end  -- A repeat would be a duplicate, and measure something else.
  return requests[sent]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"per_second": %d, "p99_ms": %.1f, "answered": %d, "errors": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, summary.requests,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end
