-- load.lua at a steady rate, which is the second argument. wrk is slower with `delay` defined, so it stands apart.
dofile((debug.getinfo(1).source:sub(2):gsub("paced.lua$", "load.lua")))

local ffi = require("ffi")
ffi.cdef("int clock_gettime(int, long *);")
local load, clock, gap, due = init, ffi.new("long[2]")

function init(args)
  load(args)
  gap = 1000 / args[2]
end

function delay()
  ffi.C.clock_gettime(0, clock)
  local now = tonumber(clock[0]) * 1000 + tonumber(clock[1]) / 1e6
  due = (due or now) + gap
  return math.max(0, due - now)
end
