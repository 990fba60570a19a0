// Why a day needs a person, in plain words.

export const CAUSES = {
  gap: "An entry or exit is missing",
  unwatched: "The cameras could have missed them",
  spoof: "Their face was refused as a picture",
  nearest: "An unknown face may be them",
  half_day: "Only part of the day was seen",
  long_stay: "An unusually long stay",
  outside_shift: "Here, but not during their shift",
  unknown_shift: "Their shift has no hours yet",
  future: "A passage is dated in the future",
  early: "Here long before their shift",
  overtime: "Overtime needs approval",
};

// These could pay for time that nobody worked, so accepting many days at once passes over them,
// unless the list is filtered by that cause.
export const RISKY_CAUSES = ["spoof", "long_stay", "unwatched"];
